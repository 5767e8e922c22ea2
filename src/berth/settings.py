"""Settings. Each field is a flag of `berth serve`, a BERTH_* variable and a key of a TOML file."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from berth import home
from berth.files.text import decode_text, read_file, unfenced
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.limits import MAX_BODY_BYTES
from berth.model.validation import convert

DEFAULT_PORT = 8778
CLIENT_KEYS = ("url", "token")


class Settings(Struct, frozen=True, kw_only=True):
    host: Annotated[str, Meta(description="The address to listen on.")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535, description="The port to listen on.")] = DEFAULT_PORT
    db: Annotated[
        str,
        Meta(description="A SQLite file or a database URL. Default: berth.db in Berth's folder."),
    ] = ""
    workers: Annotated[
        int, Meta(ge=1, le=256, description="Processes; each holds the whole fleet in memory.")
    ] = 1
    strategy: Annotated[
        str, Meta(description="How to rank hosts: balanced, pack, spread, or a sum: pack,load=2.")
    ] = "balanced"
    auth: Annotated[
        Literal["token", "keystone", "noauth2"],
        Meta(description="How callers prove who they are. noauth2 is for tests: it trusts anyone."),
    ] = "token"
    allow_remote_noauth2: Annotated[
        bool, Meta(description="Let noauth2 listen beyond loopback, where anyone can be an admin.")
    ] = False
    keystone_config: Annotated[
        str, Meta(description="For --auth keystone: a file with a [keystone_authtoken] section.")
    ] = ""
    enforce_new_defaults: Annotated[
        bool, Meta(description="As in Placement: if false, an admin may reshape, as a service may.")
    ] = True
    randomize_allocation_candidates: Annotated[
        bool, Meta(description="Return a random sample of Placement's candidates, in random order.")
    ] = False
    external_scheduler: Annotated[
        str, Meta(description="The URL of a service of your own that chooses among the hosts.")
    ] = ""
    external_scheduler_timeout: Annotated[
        float, Meta(gt=0, le=600, description="Seconds for the whole exchange with it.")
    ] = 5
    external_scheduler_on_failure: Annotated[
        Literal["fall-back", "refuse"],
        Meta(description="What to do without a usable answer: let Berth choose, or refuse."),
    ] = "fall-back"
    external_scheduler_attributes: Annotated[
        str, Meta(description="What to send it as VM_ATTRIBUTES, such as project,metadata.tier.")
    ] = ""
    external_scheduler_token: Annotated[
        str, Meta(description="A bearer token to send it. Prefer the variable or the file.")
    ] = ""
    external_scheduler_proxy: Annotated[str, Meta(description="An HTTP proxy to reach it by.")] = ""
    external_scheduler_ca_file: Annotated[
        str, Meta(description="The certificates to trust for it, in place of the system's.")
    ] = ""
    opennebula_url: Annotated[
        str, Meta(description="OpenNebula's XML-RPC address, such as http://localhost:2633/RPC2.")
    ] = ""
    opennebula_auth_file: Annotated[
        str, Meta(description="Holds user:password for it. Default: ONE_AUTH, or ~/.one/one_auth.")
    ] = ""
    opennebula_sync_interval: Annotated[
        float, Meta(ge=1, le=120, description="Seconds between reads of OpenNebula's state.")
    ] = 30
    opennebula_max_host: Annotated[int, Meta(ge=1, description="MAX_HOST in sched.conf.")] = 1
    opennebula_max_dispatch: Annotated[
        int, Meta(ge=0, description="MAX_DISPATCH in sched.conf; 0 is no limit.")
    ] = 30
    opennebula_reply_bytes: Annotated[
        int,
        Meta(ge=0, description="The largest reply to it. Default: 15500 on loopback, else 1200."),
    ] = 0
    nova_scope: Annotated[
        str,
        Meta(min_length=1, description="The failure domain of each new group of a real Nova."),
    ] = "host"
    tls_cert: Annotated[str, Meta(description="Serve HTTPS with this PEM certificate chain.")] = ""
    tls_key: Annotated[str, Meta(description="The certificate's private key, as PEM.")] = ""
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        Meta(description="At debug, every request is logged."),
    ] = "info"
    max_project_servers: Annotated[
        int, Meta(ge=0, description="The most servers that a project's members may book.")
    ] = 100_000
    max_project_groups: Annotated[
        int, Meta(ge=0, description="The most groups that a project's members may create.")
    ] = 10_000
    max_request_seconds: Annotated[
        float,
        Meta(gt=0, le=60, description="Processor time for which a tenant may hold the fleet."),
    ] = 2

    def database(self) -> str:
        if self.db:
            return self.db
        home.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        return str(home.folder() / "berth.db")


class WrongFlag(Invalid):
    """A wrong value that came from the command line."""


def load_settings(config: Path | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """A flag beats a variable, which beats the file."""
    keys = Settings.__struct_fields__
    path, in_file = read_settings_file(config)
    given = {key: (value, f"{path}: {key}") for key, value in in_file.items() if key in keys}
    for key in keys:
        if value := os.environ.get(variable := f"BERTH_{key.upper()}"):
            given[key] = value, variable
        if flags and flags.get(key) is not None:
            given[key] = flags[key], f"--{key.replace('_', '-')}"
    try:
        return convert({key: value for key, (value, _) in given.items()}, Settings, strict=False)
    except Invalid as error:
        source = given[str(error.field[0])][1] if error.field else "Settings"
        located = (WrongFlag if source.startswith("--") else Invalid)(error.message)
        located.source = source
        raise located from None


def read_settings_file(config: Path | None = None) -> tuple[Path, dict[str, Any]]:
    """Read `config`, or BERTH_CONFIG, or berth.toml in Berth's folder if it is there."""
    named = config or os.environ.get("BERTH_CONFIG")
    path = Path(named or home.folder() / "berth.toml")
    if not named and not path.exists():
        return path, {}
    try:
        found = tomllib.loads(_as_typed(decode_text(*read_file(path, MAX_BODY_BYTES))))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{path} is not valid TOML: {error}. Text needs quotes.") from None
    values = {key.lower().replace("-", "_"): value for key, value in found.items()}
    known = (*Settings.__struct_fields__, *CLIENT_KEYS)
    for key in sorted(values.keys() - set(known)):
        advice = did_you_mean(key, known) or " Settings go at the top level, in no [table]."
        raise Invalid(f"{path}: there is no setting {quoted(key)}.{advice}")
    return path, values


def _as_typed(text: str) -> str:
    """Pasting from a web page leaves a fence around the text, and no-break spaces around keys."""
    return re.sub(
        r"(?m)^[\w \xa0-]*=[ \xa0]*", lambda key: key[0].replace("\xa0", " "), unfenced(text)
    )
