"""The test beds that stand in for a cluster."""

import contextlib

import guest as guest_module
import pytest
from namespaces import Cluster

# Settings that keep other tests on loopback would cut these hosts off from each other.
UNSET = {"PMR_PROVIDER": None, "PMR_TCP_INTERFACE": None}


@pytest.fixture(scope="session")
def guest():
    """A virtual machine with Soft-RoCE. guest.run is as `run`."""
    with guest_module.booted() as machine:
        yield machine


@pytest.fixture
def hosts(launch):
    """hosts(count=2, links=1, ipv4=True, ipv6=False): a namespaces.Cluster, ended with the test.

    cluster.launch(placement, *program, host_env=None, ...) is `launch` with rank R on host
    placement[R]. host_env maps a host to variables that only its ranks get.
    """

    class Hosts(Cluster):
        def launch(self, placement, *program, host_env=None, env=None, **options):
            __tracebackhide__ = True
            wrapper = self.wrapper(placement, host_env)
            return launch(len(placement), *wrapper, *program, env=UNSET | (env or {}), **options)

    with contextlib.ExitStack() as stack:
        yield lambda count=2, links=1, ipv4=True, ipv6=False: Hosts(stack, count, links, ipv4, ipv6)
