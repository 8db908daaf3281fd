"""The server's routes. Each is a POST to /api/NAME, and answers as wire.py lays out or with one line of text."""

import mimetypes
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field

from roomwave.errors import InputError
from roomwave.planning.project import Band, Project
from roomwave.planning.project_file import ConflictError
from roomwave.scene.scene import Scene
from roomwave.viewer import building, signals
from roomwave.viewer.catalogue import catalogue
from roomwave.viewer.drawings import MAX_UPLOAD_BYTES, ForeignFileError
from roomwave.viewer.guard import Guard
from roomwave.viewer.placing import Placing
from roomwave.viewer.session import Session
from roomwave.viewer.wire import pack

_api = APIRouter(prefix="/api")


def create_app(session: Session) -> FastAPI:
    app = FastAPI(openapi_url=None, max_body_size=MAX_UPLOAD_BYTES)
    app.state.session, app.state.placing = session, Placing()
    app.add_middleware(Guard)
    for kind in (InputError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refused)
    app.include_router(_api)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers do not run
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return PlainTextResponse(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.", 400)
    status = 409 if isinstance(error, ConflictError) else 403 if isinstance(error, ForeignFileError) else 400
    return PlainTextResponse(" ".join(str(error).split()), status)


def _answer(**fields: Any) -> Response:
    return Response(pack(fields), media_type="application/octet-stream")


class _Question(BaseModel):
    """What the page may send with a project."""

    model_config = ConfigDict(allow_inf_nan=False)
    project: dict[str, Any]
    storey: int = Field(0, ge=0)
    band: Band = "5"
    at_m: tuple[float, float] = (0, 0)
    point: int = 0
    count: int | None = None
    ticket: str = ""
    as_copy: bool = False


class _Asked:
    """A question with its project checked."""

    def __init__(self, request: Request, question: _Question) -> None:
        self.session: Session = request.app.state.session
        self.question, self.workspace = question, self.session.workspace
        self.project: Project = self.session.checked(question.project)

    @property
    def scene(self) -> Scene:
        return self.workspace.scene(self.project)

    @property
    def storey(self) -> int:
        """Undo can take away the storey that the page shows."""
        return min(self.question.storey, len(self.scene.storeys) - 1)


Asked = Annotated[_Asked, Depends()]


@_api.post("/open")
def open_project(request: Request) -> Response:
    return _answer(**request.app.state.session.open(), catalogue=catalogue())


@_api.post("/save")
def save(asked: Asked) -> Response:
    return _answer(**asked.session.save(asked.project, asked.question.ticket, asked.question.as_copy))


@_api.post("/building")
def storey_plan(asked: Asked) -> Response:
    return _answer(**building.storey_plan(asked.project, asked.scene, asked.storey))


@_api.post("/mesh")
def storey_mesh(asked: Asked) -> Response:
    return _answer(**building.storey_mesh(asked.scene, asked.storey))


@_api.post("/surface")
def surface(asked: Asked) -> Response:
    return _answer(**building.surface(asked.scene, asked.storey, asked.question.at_m))


@_api.post("/draft")
def draft(asked: Asked) -> Response:
    project, band = asked.project, asked.question.band
    layers = signals.layers(asked.workspace, project, asked.storey, band, hurry=True)
    # Verdicts follow a drag only where they need no further map.
    are_free = len(asked.scene.storeys) == 1 and {
        need.band for zone in project.zones for need in zone.requirements
    } <= {band}
    return _answer(map=layers, verdicts=signals.verdicts(asked.workspace, project, hurry=True) if are_free else None)


@_api.post("/map")
def sharp_map(asked: Asked) -> Response:
    return _answer(map=signals.layers(asked.workspace, asked.project, asked.storey, asked.question.band, hurry=False))


@_api.post("/verdicts")
def verdicts(asked: Asked) -> Response:
    return _answer(**signals.verdicts(asked.workspace, asked.project, hurry=False))


@_api.post("/link")
def link(asked: Asked) -> Response:
    question = asked.question
    return _answer(
        **signals.link(asked.workspace, asked.project, asked.storey, question.band, question.point, question.at_m)
    )


@_api.post("/place")
def place(asked: Asked, request: Request) -> Response:
    placement = request.app.state.placing.run(asked.project, asked.workspace, asked.question.count)
    if placement is None:
        return _answer()
    return _answer(project=placement.project.model_dump(mode="json"), missed=placement.missed)


@_api.post("/progress")
def progress(request: Request) -> Response:
    return _answer(share=request.app.state.placing.share)


@_api.post("/stop")
def stop(request: Request) -> Response:
    request.app.state.placing.stop()
    return _answer()


@_api.post("/channels")
def channels(asked: Asked) -> Response:
    from roomwave.planning.channels import assign_channels

    return _answer(project=assign_channels(asked.project, asked.workspace).model_dump(mode="json"))


@_api.post("/report")
def report(asked: Asked) -> Response:
    from roomwave.export.report import report_html

    return _answer(html=report_html(asked.project, asked.workspace))


@_api.post("/drawing")
def upload(request: Request, name: str, content: Annotated[bytes, Body()] = b"") -> Response:
    return _answer(**request.app.state.session.drawings.upload(name, content))


@_api.post("/picture")
def picture(request: Request, path: Annotated[str, Body()], page: Annotated[int, Body()] = 1) -> Response:
    return _answer(**request.app.state.session.drawings.shown(path, page))


@_api.post("/trace")
def trace(asked: Asked) -> Response:
    plan = building.plan_of(asked.project, asked.scene)
    if plan is None or (drawing := plan.storeys[asked.storey].drawing) is None:
        raise InputError("This storey has no drawing to trace. Open one first.")
    return _answer(walls=asked.session.drawings.traced_walls(drawing))
