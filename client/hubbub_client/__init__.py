"""Hubbub's client: everything that touches a true value is in this package."""

from hubbub_client.channel import Channel
from hubbub_client.client import Client
from hubbub_client.encoder import Encoder, Report
from hubbub_client.errors import HubbubError
from hubbub_client.metric import Metric
from hubbub_client.registry import Registry, RegistryError
from hubbub_client.scheme import Scheme
from hubbub_client.status import Status
from hubbub_client.uploader import Reply, UnreachableError

__all__ = [
    "Channel",
    "Client",
    "Encoder",
    "HubbubError",
    "Metric",
    "Registry",
    "RegistryError",
    "Reply",
    "Report",
    "Scheme",
    "Status",
    "UnreachableError",
]
