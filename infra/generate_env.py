"""Write infra/.env with new secrets, once: `python3 infra/generate_env.py`."""

import base64
import os
import secrets
import sys
from pathlib import Path

NAMES = ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "S3_ACCESS_KEY", "S3_SECRET_KEY", "JWT_SECRET", "API_SECRET")


def generate() -> dict[str, str]:
    """Hexadecimal, so that each can stand in a URL."""
    return {name: secrets.token_hex(32) for name in NAMES} | {
        "FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
        "AIRFLOW_PASSWORD": secrets.token_hex(10),
    }


def main(path: Path) -> None:
    # Left to Docker, the folder for exports would belong to root.
    (path.absolute().parents[1] / "nodebench-out").mkdir(exist_ok=True)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        print(f"{path} is kept: the databases were created with its secrets.")
        return
    with os.fdopen(descriptor, "w") as file:
        file.writelines(f"{name}={value}\n" for name, value in generate().items())
        file.write(f"HOST_USER={os.getuid()}:{os.getgid()}\n")
    print(f"Wrote {path}. Log in to Airflow as admin, with its AIRFLOW_PASSWORD.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name(".env"))
