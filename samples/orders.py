"""Makes orders, and sends them through JSON and zlib: many small allocations and a few big ones."""

import json
import zlib

orders = [{"id": n, "item": f"item-{n % 97}", "cents": n * 104729 % 9973} for n in range(20_000)]
packed = zlib.compress(json.dumps(orders).encode())
print(len(json.loads(zlib.decompress(packed))), "orders")
