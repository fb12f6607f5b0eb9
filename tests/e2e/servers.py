"""Redis and nginx on a free loopback port, for the length of a `with` block."""
import contextlib
import csv
import os
import signal
import socket
import subprocess
import time

REDIS = "/usr/bin/redis-server"
NGINX = "/usr/sbin/nginx"
LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 60

NGINX_CONFIG = """
daemon off;
worker_processes 2;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    fastcgi_temp_path fastcgi;
    proxy_temp_path proxy;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    server {{
        listen {address}:{port} reuseport;
        location / {{ return 200 "you asked for $uri"; }}
    }}
}}
"""


def free_port():
    with socket.socket() as listener:
        listener.bind((LOOPBACK, 0))
        return listener.getsockname()[1]


def _wait_until(ready, process, log):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"{process.args[0]} did not start:\n{log.read_text()}")
        time.sleep(0.02)


@contextlib.contextmanager
def _serving(command, environment, log, ready):
    """Waits for `ready` rather than for the port, which another program might have taken."""
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, cwd=log.parent, stdout=output,
                                   stderr=output, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        _wait_until(ready, process, log)
        yield
        process.terminate()
        if process.wait(PATIENCE_SECONDS) != 0:
            raise RuntimeError(f"{command[0]} ended with {process.returncode}:\n{log.read_text()}")
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextlib.contextmanager
def redis(folder, environment):
    """Yields the port. The server's output goes to redis.log in `folder`."""
    port, log = free_port(), folder / "redis.log"
    command = [REDIS, "--bind", LOOPBACK, "--port", str(port), "--save", ""]
    with _serving(command, environment, log, lambda: "eady to accept" in log.read_text()):
        yield port


@contextlib.contextmanager
def nginx(folder, environment):
    """Yields the port. The server's output goes to nginx.log in `folder`."""
    port, config = free_port(), folder / "nginx.conf"
    config.write_text(NGINX_CONFIG.format(address=LOOPBACK, port=port))
    command = [NGINX, "-p", str(folder), "-c", str(config), "-e", "stderr"]
    with _serving(command, environment, folder / "nginx.log", (folder / "nginx.pid").exists):
        yield port


def _redis_client(program, port, arguments):
    command = [f"/usr/bin/{program}", "-h", LOOPBACK, "-p", str(port), *arguments]
    return subprocess.check_output(command, text=True, timeout=PATIENCE_SECONDS)


def redis_cli(port, *words):
    return _redis_client("redis-cli", port, words).strip()


def redis_benchmark(port, tests, requests, pipeline=1):
    """Requests per second of each test."""
    output = _redis_client("redis-benchmark", port,
                           ["--csv", "-t", tests, "-n", str(requests), "-P", str(pipeline)])
    return {row["test"]: float(row["rps"]) for row in csv.DictReader(output.splitlines())}
