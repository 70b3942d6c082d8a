"""The exceptions and the warning of the package."""


class Error(Exception):
    """Any failure of pfnn."""


class SettingError(Error, ValueError):
    """A keyword or a setting is wrong, or one is needed."""


class DataError(Error, ValueError):
    """The data cannot be used, or does not suit the model."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class DivergedError(Error, ArithmeticError):
    """A forecast or a training has left the finite numbers."""


class PfnnWarning(UserWarning):
    """Something was left out or repaired, or a result deserves less trust than usual."""
