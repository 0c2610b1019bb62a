"""The settings that choose each provider on one host."""

OVER_TCP = {"PMR_PROVIDER": "tcp", "PMR_TCP_INTERFACE": "lo"}
PROVIDERS = {"shm": {"PMR_PROVIDER": "shm"}, "tcp": OVER_TCP}
