"""Prepares a cluster's bucket and Airflow database. It runs at every start, and may be repeated."""

import subprocess
from contextlib import suppress

from nodebench import settings
from nodebench.servers.airflow_main import COMMAND
from nodebench.store import S3Store


def main() -> None:
    store = S3Store(settings.store_location())
    with suppress(
        store.client.exceptions.BucketAlreadyExists, store.client.exceptions.BucketAlreadyOwnedByYou
    ):
        store.client.create_bucket(Bucket=store.bucket)
    subprocess.run([*COMMAND, "db", "migrate"], check=True)


if __name__ == "__main__":
    main()
