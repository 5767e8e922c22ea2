"""The system's Chromium, kept from calling its maker."""

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def launch(playwright, path):
    return playwright.chromium.launch(executable_path=path, args=_QUIET)
