import json
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from fastapi.testclient import TestClient

from roomwave.planning.project_file import ProjectFile, as_project
from roomwave.planning.workspace import Workspace
from roomwave.viewer.app import create_app
from roomwave.viewer.session import Session

POINT = {"name": "Hall", "position_m": [2, 2.5, 2.5]}


@pytest.fixture
def serve(unpack):
    """Opens a file, and gives a client whose `ask` returns a good answer's fields."""
    sessions = []

    def start(source="rooms.yaml"):
        sessions.append(Session(source, threads=1))
        client = TestClient(create_app(sessions[-1]), base_url="http://127.0.0.1:8740")

        def ask(name, **body):
            response = client.post(f"/api/{name}", json=body)
            assert response.status_code == 200, response.text
            return unpack(response.content)

        client.ask = ask
        return client

    yield start
    for session in sessions:
        session.drawings.close()


def save(client, page, name, **options):
    return client.post(
        "/api/save", json={"project": page["project"] | {"name": name}, "ticket": page["ticket"], **options}
    )


def name_in(path):
    return ProjectFile(path).read().name


def test_the_sharp_map_is_the_librarys(serve):
    client = serve()
    project = client.ask("open")["project"] | {"access_points": [POINT]}
    draft = client.ask("draft", project=project)["map"]["layers"]["signal"]
    sharp = client.ask("map", project=project)["map"]["layers"]["signal"]
    assert sharp == pytest.approx(Workspace().layers(as_project(project), 0, "5").signal_dbm.ravel(), abs=1e-3)
    assert 0 < abs(draft - sharp).mean() < 2


def test_a_link_starts_with_the_direct_ray(serve):
    client = serve()
    project = client.ask("open")["project"] | {"access_points": [POINT]}
    link = client.ask("link", project=project, point=0, at_m=[6, 2.5])
    assert min(link["delay_ns"]) == pytest.approx((4**2 + 1.3**2) ** 0.5 / 0.299792458)
    assert (link["reflections"][0], link["crossings"][0], link["line_of_sight"]) == (0, 1, False)
    assert [point_m[0] for point_m in link["lines_m"][0]] == pytest.approx([2, 4, 6], abs=1e-3)


def test_a_zone_outside_the_building_leaves_the_map(serve):
    client = serve()
    zone = {"name": "Car park", "polygon_m": [[20, 20], [21, 20], [21, 21]], "requirements": [{}]}
    answer = client.ask("draft", project=client.ask("open")["project"] | {"access_points": [POINT], "zones": [zone]})
    assert answer["map"]
    assert "Car park" in answer["verdicts"]["problem"]


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "site.example"},
        {"host": "localhost.site.example:8740"},
        {"origin": "http://site.example"},
        {"origin": "http://127.0.0.1:9"},
        {"origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused(serve, headers):
    client = serve()
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("/api/open", headers=headers).status_code == 403
    assert client.post("/api/open", headers={"origin": "http://127.0.0.1:8740"}).status_code == 200


def test_only_the_page_is_served_as_files(serve):
    client = serve()
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    for path in ("/rooms.yaml", "/%2e%2e/app.py", "/..%2fapp.py", "/docs", "/openapi.json"):
        assert client.get(path).status_code == 404


def test_a_page_cannot_name_files_that_are_not_the_projects(serve, folder):
    client = serve()
    project = client.ask("open")["project"]
    drawing = {"path": str(folder / "rooms.png"), "metres_per_pixel": 0.02}
    for change in (
        {"scene": "rooms.obj"},
        {"scene_options": {"materials": "rooms.obj"}},
        {"scene": None, "plan": {"drawing": drawing}},
        {"access_points": [POINT | {"radios": [{"antenna": "rooms.obj,tilt=3"}]}]},
    ):
        response = client.post("/api/draft", json={"project": project | change})
        assert (response.status_code, "not among this project's files" in response.text) == (403, True)
    assert client.post("/api/picture", json={"path": drawing["path"], "page": 1}).status_code == 403


def test_bad_requests_get_one_line(serve):
    client = serve()
    project = client.ask("open")["project"]
    for body, words in (
        ({}, "project"),
        ({"project": project, "band": "60"}, "no Wi-Fi band"),
        ({"project": project | {"access_points": [POINT, POINT]}}, "named 'Hall'"),
        ({"project": project | {"access_points": [POINT | {"position_m": [900, 0, 1]}]}}, "outside the building"),
    ):
        response = client.post("/api/draft", json=body)
        assert (response.status_code, words in response.text, "\n" in response.text) == (400, True, False)


def upload(client, name, content):
    headers = {"content-type": "application/octet-stream"}
    return client.post("/api/drawing", params={"name": name}, content=content, headers=headers)


def test_an_upload_reaches_the_folder_only_on_saving_and_replaces_nothing(serve, unpack, folder):
    client, before = serve(), set(folder.iterdir())
    page, content = client.ask("open"), Path("rooms.png").read_bytes()
    path = Path(unpack(upload(client, "../rooms.png", content).content)["path"])
    assert (path.parent, path in before, set(folder.iterdir())) == (folder, False, before)
    page["project"] |= {"scene": None, "plan": {"drawing": {"path": str(path), "metres_per_pixel": 0.02}}}
    saved = unpack(save(client, page, "Drawn").content)["file"]["path"]
    assert path.read_bytes() == content

    again = serve(saved)
    drawing = again.ask("open")["project"]["plan"]["storeys"][0]["drawing"]
    assert again.ask("picture", path=drawing["path"], page=1)["width"] == 500


@pytest.mark.parametrize(("name", "content"), [("cut.png", b"\x89PNG\r\n"), ("empty.pdf", b""), ("notes.txt", b"x")])
def test_an_upload_that_is_no_drawing_is_named(serve, name, content):
    response = upload(serve(), name, content)
    assert (response.status_code, name in response.text, "roomwave-" in response.text) == (400, True, False)


def test_a_new_project_takes_a_free_name(serve):
    Path("rooms.project.yaml").write_text("mine")
    client = serve()
    assert save(client, client.ask("open"), "New").status_code == 200
    assert (Path("rooms.project.yaml").read_text(), name_in("rooms-2.project.yaml")) == ("mine", "New")


def test_one_page_cannot_save_over_anothers_work(serve):
    client = serve()
    first, second = client.ask("open"), client.ask("open")
    assert save(client, first, "First").status_code == 200
    assert save(client, second, "Second").status_code == 409
    assert save(client, second, "Second", as_copy=True).status_code == 200
    assert (name_in("rooms.project.yaml"), name_in("rooms-2.project.yaml")) == ("First", "Second")


def test_the_command_serves_on_loopback_until_it_is_interrupted():
    command = [sys.executable, "-m", "roomwave", "view", "rooms.yaml", "--port", "0", "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert urlsplit(url).hostname == "127.0.0.1"
            assert "<title>roomwave</title>" in httpx2.get(url, trust_env=False, timeout=60).text
        finally:
            server.send_signal(signal.SIGTERM)
        assert (server.wait(), server.stderr.read()) == (0, "")


def test_the_command_refuses_in_one_line(cli):
    Path("newer.yaml").write_text("roomwave_project: 2\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, cause in (
            (["absent.ifc"], "absent.ifc"),
            (["newer.yaml"], "version 2"),
            (["newer.yaml", "--units", "mm"], "units"),
            (["rooms.yaml", "--port", taken.getsockname()[1]], "is in use"),
        ):
            result = cli("view", *words, "--no-browser")
            assert (result.status, cause in result.err, result.err.count("\n")) == (2, True, 1)
