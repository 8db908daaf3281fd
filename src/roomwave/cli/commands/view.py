"""`roomwave view`."""

import signal
import sys
import time
import webbrowser
from contextlib import suppress
from typing import Annotated

import typer

from roomwave.cli.common import Json, Threads, finish
from roomwave.cli.scene_options import SceneFile, takes_scene
from roomwave.errors import require


@takes_scene
def command(
    scene: SceneFile | None = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 for any.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in the web browser.")] = True,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Plan a network in the browser, from a project, a building or a drawing."""
    require("fastapi", "view")
    require("uvicorn", "view")
    from roomwave.viewer.server import serving
    from roomwave.viewer.session import Session

    session = Session(scene.path, scene.options, threads) if scene else Session(None, threads=threads)
    with serving(session, port) as address, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that uploads are cleared away then too
        summary = f"The viewer is at {address}\n"
        summary += f"Save writes {session.path.name}; view that file to go on later. Press Ctrl+C here to stop."
        finish(as_json, {"url": address, "project": session.path}, summary)
        sys.stdout.flush()
        if browser:
            webbrowser.open(address)
        while True:
            time.sleep(3600)
