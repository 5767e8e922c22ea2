"""The server's log, on stderr: plain lines for a terminal, and otherwise one JSON object a line."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any

from berth.service.context.request import current


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields: dict[str, Any] = dict(getattr(record, "fields", {}))
        if context := current.get():
            fields["request_id"] = context.id
            if context.caller:
                fields |= {"user": context.caller.user, "project": context.caller.project}
        fault = self.formatException(record.exc_info) if record.exc_info else None
        level, message = record.levelname.lower(), record.getMessage()
        if self._as_json:
            head = {"at": at, "level": level, "logger": record.name, "message": message}
            return json.dumps(head | fields | ({"traceback": fault} if fault else {}))
        line = " ".join([at, level, message, *(f"{key}={value}" for key, value in fields.items())])
        # A path or a name must not be able to forge a line, or drive the terminal.
        safe = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
        return f"{safe}\n{fault}" if fault else safe


def configuration(level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`. Libraries stay quiet: their debug output holds tokens."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"berth": {"()": _Formatter, "as_json": not sys.stderr.isatty()}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "berth"}},
        "root": {"level": "WARNING", "handlers": ["stderr"]},
        "loggers": {"berth": {"level": level.upper()}, "_granian": {"level": "ERROR"}},
    }
