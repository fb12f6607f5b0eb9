"""Deterministic work for CPython: calls, generators, exceptions, JSON, regular expressions.

Usage: mixed.py ROUNDS
"""
import json
import re
import sys
import zlib


class Account:
    def __init__(self, name):
        self.name, self.cents = name, 0

    def move(self, cents):
        if self.cents + cents < 0:
            raise ValueError(self.name)
        self.cents += cents


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def movements(seed):
    for step in range(5000):
        yield f"account-{(step * 31 + seed) % 401}", step * 7919 % 2001 - 900


def one_round(seed):
    accounts, refused = {}, 0
    for name, cents in movements(seed):
        try:
            accounts.setdefault(name, Account(name)).move(cents)
        except ValueError:
            refused += 1
    text = json.dumps([vars(account) for account in accounts.values()])
    ranking = sorted(json.loads(text), key=lambda row: (row["cents"], row["name"]))
    digits = sum(map(int, re.findall(r"\d+", text)))
    return refused, ranking[-1], digits, fibonacci(18), 3 ** (500 + seed) % 1000003


results = [one_round(seed) for seed in range(int(sys.argv[1]))]
print(results[-1], zlib.crc32(repr(results).encode()))
