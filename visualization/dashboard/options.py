"""What the operator chose on the command line."""

import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path

from otfcbm.base.errors import InputError

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def default_host() -> str:
    return os.environ.get("GRADIO_SERVER_NAME") or LOOPBACK[0]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def on_a_space() -> bool:
    """There, the Space's own visibility decides who may enter."""
    return os.environ.get("SYSTEM") == "spaces" and "SPACE_ID" in os.environ


@dataclass(frozen=True)
class Options:
    models: list[str] = field(default_factory=list)
    host: str = "127.0.0.1"
    port: int | None = None
    examples: Path | None = None
    data: Path | None = None
    sam_checkpoint: Path | None = None
    login: str | None = None
    no_login: bool = False
    train: bool | None = None
    share: bool = False
    root_path: str = ""

    def __post_init__(self) -> None:
        if self.login is not None and not all(self.login.partition(":")):
            raise InputError("Give the login as USER:PASSWORD.")
        if not (self.is_local or self.login or self.no_login or on_a_space()):
            raise InputError(
                f"Other machines can reach {'a shared link' if self.share else self.host}. Add "
                f"--login USER:PASSWORD, or --no-login to let anyone in."
            )
        if self.root_path and not self.root_path.startswith(("/", "http://", "https://")):
            raise InputError(f"Give the root path with its slash, as /{self.root_path}.")
        for path in (self.examples, self.data, self.sam_checkpoint):
            if path is not None and not path.exists():
                raise InputError(f"There is no file or folder '{path}'. Check the path.")

    @property
    def is_local(self) -> bool:
        return is_loopback(self.host) and not self.share

    @property
    def allows_training(self) -> bool:
        may_be_proxied = self.no_login or self.root_path or on_a_space()
        return self.is_local and not may_be_proxied if self.train is None else self.train
