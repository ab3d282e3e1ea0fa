"""The first and later SQL queries over one large CSV file, apart from finding it in an index."""

import argparse
import random
import resource
import time

from graphcrew.search.sql import sandbox
from graphcrew.search.sql.cache import TableCache

QUERIES = (
    "SELECT region, sum(amount) FROM t GROUP BY region",
    "SELECT month(day), median(amount) FROM t GROUP BY 1",
    "WITH large AS (FROM t WHERE amount > 900) SELECT count(DISTINCT customer) FROM large",
)


def orders(count):
    pick = random.Random(0).randrange
    rows = (
        f"{n},2031-{pick(1, 13):02}-{pick(1, 29):02},Region {pick(9)},C{pick(5000)},{pick(10**5) / 100}"
        for n in range(count)
    )
    return "\n".join(["id,day,region,customer,amount", *rows]).encode()


def processor_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    data, cache = orders(parser.parse_args().rows), TableCache()
    print("| query | seconds | CPU seconds |\n|---|--:|--:|")
    for number, sql in enumerate((QUERIES[0], *QUERIES), 1):
        began, used = time.perf_counter(), processor_seconds()
        (table,) = cache.tables("orders.csv", "orders.csv", lambda: data, None).tables
        assert sandbox.run(table.parquet, sql, 0)["rows"]
        print(f"| {number}: `{sql}` | {time.perf_counter() - began:.2f} | {processor_seconds() - used:.2f} |")


if __name__ == "__main__":
    main()
