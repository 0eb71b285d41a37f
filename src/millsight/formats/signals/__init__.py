"""Signal logs: recorder exports, lined up with a video. `log.read_signal_log` reads one."""

from millsight.formats.signals.settings import SignalLogSettings

__all__ = ["SignalLogSettings"]
