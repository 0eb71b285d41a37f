import datetime
import ipaddress
import re
import socket
import ssl

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from millsight.core.errors import ConfigError
from millsight.core.geometry import Box
from millsight.formats.config import parse_settings
from millsight.web import logins
from millsight.web.server import check_web
from millsight.web.settings import WebSettings
from tests.plant.mill import write_plant
from tests.plant.rig import free_port, until
from tests.web.sites import served

NO_CAMERA = {"F1": f"rtsp://127.0.0.1:{free_port()}/never-opened"}
USERS = """
[[web.users]]
name = "vic"
password = "long enough"

[[web.users]]
name = "erin"
password = "long enough"
role = "editor"
"""
VIEWER, EDITOR = ("vic", "long enough"), ("erin", "long enough")
DRAFT = {"strip": {"mm_per_px": 2, "strip_side": "top", "edge_roi": vars(Box(0, 0, 99, 99))}}


@pytest.fixture(scope="module")
def open_site(tmp_path_factory):
    with served(write_plant(tmp_path_factory.mktemp("open"), NO_CAMERA), cameras=False) as site:
        yield site


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with served(write_plant(tmp_path_factory.mktemp("users"), NO_CAMERA, more=USERS), cameras=False) as site:
        yield site


def routes(site):
    """Every (method, path) of the API but logging in and out."""
    paths = site.http.get("/api/openapi.json", auth=VIEWER).json()["paths"]
    return [
        (method.upper(), re.sub(r"{\w+}", "1", path))
        for path, methods in paths.items()
        for method in methods
        if path != "/api/session"
    ]


def log_in(http, name, password):
    return http.post("/api/session", json={"name": name, "password": password})


def test_without_a_login_only_health_answers_and_names_nothing(guarded):
    answers = {path: guarded.http.request(method, path) for method, path in routes(guarded)}
    assert answers.pop("/healthz").json() == {"ok": False, "problems": {}}
    assert {answer.status_code for answer in answers.values()} == {401}
    assert "F1" in guarded.http.get("/healthz", auth=VIEWER).json()["problems"]


def test_a_viewer_may_read_everything_and_change_nothing(guarded):
    for method, path in routes(guarded):
        refused = guarded.http.request(method, path, auth=VIEWER).status_code in (401, 403)
        assert refused == (method != "GET"), path


def test_a_change_is_logged_with_who_and_when(guarded):
    assert guarded.http.put("/api/setup/F1", json=DRAFT, auth=EDITOR).is_success
    (change,) = until(lambda: guarded.http.get("/api/changes", auth=VIEWER).json())
    assert (change["who"], "mm_per_px = 2.0" in change["what"]) == ("erin", True)
    assert change["at_s"] == pytest.approx(datetime.datetime.now().timestamp(), abs=3600)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_ask_nothing_of_the_api_even_on_loopback(open_site, headers):
    requests = [(method, path) for method, path in routes(open_site) if path.startswith("/api/")]
    assert {open_site.http.request(*request, headers=headers).status_code for request in requests} == {403}


def test_a_foreign_name_that_points_at_loopback_is_refused(open_site):
    assert open_site.http.get("/api/state", headers={"Host": "elsewhere.invalid"}).status_code == 403
    assert open_site.http.get("/api/state", headers={"Host": "localhost:8080"}).is_success


@pytest.mark.parametrize(
    "path",
    [
        "{static}/%2e%2e/access.py",
        "{static}/..%2faccess.py",
        "/api/slabs/..%2f..%2fmillsight.db/faults/1/crop",
        "/api/slabs/%2e%2e/faults/1/crop",
        "/api/alarms/%2e%2e/clip/1",
        "/api/setup/%2e%2e/pictures/1",
        "/api/slabs/%00",
    ],
)
def test_no_path_leaves_its_folder(open_site, path):
    assert open_site.http.get(path.format(static=static_of(open_site))).status_code == 404


def static_of(site):
    return re.search(r'"(/static/\w+)/site.css"', site.http.get("/").text)[1]


def test_a_browser_keeps_the_pages_own_files_and_nothing_else(open_site):
    def keeps(path):
        return "max-age" in open_site.http.get(path).headers["cache-control"]

    assert keeps(f"{static_of(open_site)}/site.css")
    assert not any(map(keeps, ["/", "/api/state", f"{static_of(open_site)}/none.css"]))


def test_a_page_names_the_scripts_that_its_scripts_need(open_site):
    assert f'href="{static_of(open_site)}/chart.js"' in open_site.http.get("/history").text


def test_a_body_past_the_limit_is_refused_before_it_is_sent(open_site):
    with socket.create_connection(("127.0.0.1", open_site.http.base_url.port)) as client:
        client.sendall(b"PUT /api/setup/F1 HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 413")


def test_a_session_outlasts_a_restart_but_not_a_new_password(tmp_path):
    plant_file = write_plant(tmp_path, NO_CAMERA, more=USERS)
    with served(plant_file, cameras=False) as site:
        answer = log_in(site.http, *VIEWER)
    assert "HttpOnly" in answer.headers["set-cookie"]
    for users, status in (USERS, 200), (USERS.replace("enough", "and new"), 401):
        with served(write_plant(tmp_path, NO_CAMERA, more=users), cameras=False) as site:
            site.http.cookies = answer.cookies
            assert site.http.get("/api/state").status_code == status


def test_guessing_passwords_is_slowed_down(guarded, monkeypatch):
    monkeypatch.setattr(logins, "LOCKED_S", 3600)
    assert [log_in(guarded.http, "erin", "guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert guarded.http.get("/api/state", auth=EDITOR).status_code == 429
    monkeypatch.setattr(logins, "LOCKED_S", 0)
    assert guarded.http.get("/api/state", auth=EDITOR).is_success


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"host": "0.0.0.0"}, "need a login"),
        ({"host": "pulpit"}, "need a login"),
        ({"users": [{"name": "a", "password": "secret"}]}, "8 characters"),
        ({"certificate": "a.pem"}, "both certificate and private_key"),
    ],
)
def test_unsafe_settings_are_refused(values, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        parse_settings(values, WebSettings, "plant.toml")
    assert "secret" not in str(refusal.value)


def test_a_port_in_use_is_named(open_site):
    with pytest.raises(ConfigError, match=f"port {open_site.http.base_url.port}"):
        check_web(WebSettings(port=open_site.http.base_url.port))


def test_with_a_certificate_the_pages_use_tls_and_a_secure_cookie(tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=millsight")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    certificate = unsigned.add_extension(address, False).sign(key, hashes.SHA256())
    (tmp_path / "web.pem").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "web.key").write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))

    tls = f'[web]\ncertificate = "web.pem"\nprivate_key = "web.key"\n{USERS}'
    trusting = ssl.create_default_context(cafile=tmp_path / "web.pem")
    with (
        served(write_plant(tmp_path, NO_CAMERA, more=tls), cameras=False) as site,
        httpx.Client(base_url=site.url, verify=trusting, trust_env=False) as https,
    ):
        assert "Secure" in log_in(https, *VIEWER).headers["set-cookie"]
        assert https.get("/api/state").is_success
    with pytest.raises(ConfigError, match="matching, unlocked PEM pair"):
        check_web(WebSettings(port=0, certificate=tmp_path / "web.key", private_key=tmp_path / "web.pem"))
