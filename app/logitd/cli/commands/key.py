"""`logitd key`."""

from logitd.cli.command import Answer, client_command
from logitd.cli.terminal import plain
from logitd.client import Client


@client_command
def key(client: Client) -> Answer:
    """Print the scope of the key in `LOGITD_API_KEY`."""
    found = client.key()
    return Answer(found, plain(found.scope if found.required else "This server needs no key."))
