"""Errors that a user can put right. Each message is one line that names the cause."""


class MillsightError(Exception):
    """Base of every error that the command line prints without a traceback."""

    exit_status = 1


class InputError(MillsightError):
    """A video, image, log, label or model file could not be processed."""


class ConfigError(MillsightError):
    """Wrong usage or a wrong setting."""

    exit_status = 2
