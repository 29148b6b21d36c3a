"""What the operator chose on the command line."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

from otfcbm.base.errors import InputError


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

    def __post_init__(self) -> None:
        if self.login is not None and not all(self.login.partition(":")):
            raise InputError("Give the login as USER:PASSWORD.")
        if not (self.is_local or self.login or self.no_login):
            raise InputError(
                f"Other machines can reach {self.host}. Add --login USER:PASSWORD, or --no-login "
                f"to let anyone in."
            )
        for path in (self.examples, self.data, self.sam_checkpoint):
            if path is not None and not path.exists():
                raise InputError(f"There is no file or folder '{path}'. Check the path.")

    @property
    def is_local(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def allows_training(self) -> bool:
        return self.is_local if self.train is None else self.train
