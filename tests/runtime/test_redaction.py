import base64
import html
import json
import os
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crashlab.readers import read_text
from crashlab.runtime.exceptions import beginning, excerpt
from crashlab.runtime.redaction import MARK, is_secret_name, redact, redact_value, remember_dotenv, variables

RANDOM = "Zq81" * 8
AWKWARD = "p@ss/w+rd 'é\" \\&=9;x"

# In these, § stands for the secret.
ANY_VALUE = r"""
postgresql://app:§@db:5432/app
redis://:§@cache/0
postgresql://app@server:§@db.example/app
next=postgresql%3A%2F%2Fapp%3A§%40db
https://example.com/v1?key=§&alt=sse
GET /v1?q=1&access_token=§&page=2
https://example.com/?apikey=§
https://example.com/?next=%2Fv1%3Fapi_key%3D§%26page%3D2
ChatOpenAI(api_key='§')
Settings(client_secret=SecretStr('§'), region='eu')
api_key: str = "§"
{'db': {'user': 'app', 'Password': '§'}}
{"accessToken":"§","expires":3600}
{\"x-api-key\": \"§\"}
{\\\"refresh_token\\\": \\\"§\\\"}
{'api_key': ['§', '§'], 'q': ['shoes']}
{"name": "DB_PASSWORD", "value": "§"}
os.environ["TAVILY_API_KEY"] = "§"
os.getenv("DB_PASSWORD", "§")
{'Authorization': 'Basic §'}
{'authorization': '§'}
Headers([('host', 'api'), ('x-api-key', '§')])
[(b'authorization', b'Bearer §'), (b'accept', b'*/*')]
{'Cookie': '§'}
dict_items([('password', '§'), ('user', 'app'), ('api_key', '§')])
client_secret=§&scope=read
X-Api-Key: §
cookies={'session': '§', 'csrf': '§'}, timeout=5
<RequestsCookieJar[<Cookie session=§ for example.com/>]>
requests.get(url, auth=('app', '§'))
export MY_TOKEN=§
Command '['psql', '--password', '§', '--host', 'db']' returned non-zero exit status 1.
deploy --api-key=§ --force
deploy --token § --force
curl -u app:§ https://example.com
mysql -h db -p§ shop
host=db password=§ user=app
password=§ host=db
host=db password='§' user=app
Driver={ODBC Driver 18};Server=db;UID=app;PWD=§;Encrypt=yes
Password=§;User Id=app
AccountName=shop;AccountKey=§;EndpointSuffix=core.windows.net
Endpoint=sb://shop/;SharedAccessKeyName=root;SharedAccessKey=§
<password>§</password>
  password: §
""".strip("\n").splitlines()
RANDOM_VALUE = r"""
https://§@example.com/1
Authorization: Bearer §
Authorization: §
Authorization=Bearer%20§
b'GET / HTTP/1.1\r\nX-Api-Key: §\r\nHost: api'
Illegal header value b'Bearer §\n'
{'x-api-key': '§\n'}
Client(api_key=§, retries=2)
The token: § has expired.
aws_secret_access_key = §
{'STRIPE_KEY': '§'}
('api_key', '§')
""".strip("\n").splitlines()
EVIDENCE = r"""
client = OpenAI(api_key=settings.key, max_tokens=4096)
ChatOpenAI(max_tokens=100, max_token=128000, max_completion_tokens='4096')
{'prompt_tokens': 131072, 'total_tokens': 131999, 'token_count': 123456, 'token': 128000}
{'input_cost_per_token': '0.000015', 'eos_token': 'end_of_text'}
KeyError: 'OPENAI_API_KEY'
Client(api_key=api_key, token=self.oauth2_token, password=password)
Settings(API_KEY=API_KEY, DB_PASSWORD=config.DB_PASSWORD)
password=password
Client(api_key=OPENAI_KEY_V2, page_token=page2_cursor)
edges=[('refresh_token', 'call_api'), ('call_api', 'tools')]
api_key=None
{'api_key': None, 'password': '', 'token': 'None'}
{'Authorization': 'Bearer None'} {'Authorization': 'Bearer '}
Illegal header value b'Bearer '
key = os.environ["OPENAI_API_KEY"]
Client(token=os.environ["X_TOKEN"], password=getpass(), api_key=load_v2(path))
API_KEY=os.getenv("API_KEY")
key = os.getenv("OPENAI_API_KEY", "")
token = conversation.set(name)
if token == "expired":
def connect(api_key: str, password: SecretStr | None = None):
api_key: Optional[str] = None
password: SecretStr
headers = {"Authorization": f"Bearer {token}", "x-api-key": key1234}
url = f"{base}?api_key={key}&token=" + token
dsn = f"Server={host};Pwd={password};Encrypt=yes"
print("token: " + name + " was refused")
password = input("Your password: ").strip()
Must write to at least one of ['token', 'messages', 'api_key', 'user_id']
builder.add_edge("refresh_token", "call_api")
Missing keys: ('OPENAI_API_KEY', 'TAVILY_API_KEY')
LLMChain(output_key='answer', memory_key='chat_history', key='a1b2c3d4e5f6a7b8c9')
STATE_KEY = "messages"
{"password": {"type": "string"}, "required": ["password", "username"]}
TOKENIZERS_PARALLELISM=false PWD=/srv/app SSH_AUTH_SOCK=/tmp/ssh-a1b2c3/agent.42
{'PWD': '/srv/app', 'GOOGLE_APPLICATION_CREDENTIALS': '/etc/keys/shop.json'}
export OPENAI_API_KEY=$OPENAI_API_KEY GITHUB_TOKEN=${{ secrets.TOKEN }} X_TOKEN=<your token>
Invalid token: expired. Unexpected token: identifier
fe_sendauth: no password supplied; password authentication failed for user "app"
Pass the --token option, or the --api-key argument. usage: deploy --token TOKEN --password PASSWORD
{'password': ['This field is required.'], 'credentials': 'invalid', 'Allow-Credentials': 'true'}
HIDDEN = {"authorization", "x-api-key"}
Missing header x-api-key: required
http://127.0.0.1:8000/users/@me
/srv/task-runner-for-background-jobs/main.py
Send it as `Authorization: Bearer <token>`, or use Bearer authentication
""".strip("\n").splitlines()


@pytest.fixture(autouse=True)
def _nothing_remembered(monkeypatch):
    monkeypatch.setattr(variables._Memory, "last_seen", {})
    monkeypatch.setattr(variables._Memory, "environment", {})
    monkeypatch.setattr(variables._Memory, "known", variables.KnownSecrets())


def assert_only_the_secret_goes(template, secret):
    expected = template.replace("§", MARK)
    assert redact(template.replace("§", secret)) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize("template", ANY_VALUE)
def test_a_field_loses_its_value_whatever_that_looks_like(template):
    for secret in (RANDOM, "swordfish", "hunter2", "correct-horse-battery"):
        assert_only_the_secret_goes(template, secret)


@pytest.mark.parametrize("template", RANDOM_VALUE)
def test_where_code_or_prose_could_stand_a_random_value_goes(template):
    assert_only_the_secret_goes(template, RANDOM)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(("Bad key §.", f"{kind}{RANDOM}") for kind in ("sk-proj-", "sk-ant-", "lsv2_pt_", "ghp_", "AIza")),
        (r"'key:\n§'", f"sk-{RANDOM}"),
        ("redis://:§@cache/0", "p@ss"),
        ("SignedHeaders=host, Signature=§", "0f" * 32),
        ("Cookie: §\nHost: api", 'theme=dark; session="a b"; csrf=abc'),
        ("Server=db;PWD=§;Encrypt=yes", "{a;b}}c 1}"),
        ("Server=db;Password=§;Encrypt=yes", "two words"),
        ("host=db password=§ user=app", "a&b)c1"),
        ("{'password': '§'}", "$3cret"),
        ('{"password": §}', "123456"),
        ("read §!", f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----"),
        (
            "read §!",
            "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n"
            f"{RANDOM}\n-----END RSA PRIVATE KEY-----",
        ),
    ],
)
def test_a_secret_goes_whole(template, secret):
    assert_only_the_secret_goes(template, secret)


@pytest.mark.parametrize("outer", [str, repr, json.dumps, lambda text: json.dumps(json.dumps(text))])
@pytest.mark.parametrize("inner", [repr, json.dumps])
def test_quotes_and_backslashes_in_a_value_do_not_end_it(inner, outer):
    def text(password):
        return outer(inner({"password": password, "user": "it's me"}))

    assert redact(text(AWKWARD)) == text(MARK)


@pytest.mark.parametrize("text", EVIDENCE)
def test_evidence_is_kept(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("message", "released"),
    [
        ("No key in ['token', 'messages']", "1:c4b528bc58d337bc2549d842d3eab2a8"),
        ("Over max_token=128000, stopping", "1:27a052925f4bd30821b8bcc25bd5f80a"),
        ("Set DB_PASSWORD=DB_PASSWORD", "1:288fb43c3aa6a6241a53e2bfe94769f8"),
    ],
)
def test_evidence_that_was_once_taken_for_a_secret_keeps_its_fingerprint(message, released):
    [crash] = read_text(
        f'Traceback (most recent call last):\n  File "/srv/a.py", line 1, in f\nValueError: {message}'
    )
    assert (crash.exception.message, crash.fingerprint) == (message, released)


def test_names():
    secret = "api_key X-Api-Key apiKey PGPASSWORD client_secret Set-Cookie HF_TOKEN db_pass OPENAI_API_KEY_2"
    plain = (
        "max_tokens token_count key output_key TOKENIZERS_PARALLELISM SSH_AUTH_SOCK author bypass secret_id"
    )
    assert [name for name in f"{secret} {plain}".split() if is_secret_name(name)] == secret.split()


@pytest.mark.parametrize(
    "spell",
    [
        str,
        repr,
        ascii,
        json.dumps,
        quote,
        quote_plus,
        html.escape,
        lambda value: repr(value.encode()),
        lambda value: json.dumps(repr(value)),
        lambda value: repr(json.dumps(value)),
    ],
)
def test_a_variables_value_goes_in_every_spelling(monkeypatch, spell):
    text = f"refused {spell(AWKWARD)} again"
    assert redact(text) == text
    monkeypatch.setenv("CRM_PASSWORD", AWKWARD)
    assert redact(text).replace("\\", "").replace("b'", "").replace("'", "").replace('"', "") == (
        f"refused {MARK} again"
    )


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_variables_value_goes_from_base64(monkeypatch, user):
    monkeypatch.setenv("CRM_PASSWORD", AWKWARD)
    encoded = base64.b64encode(f"{user}:{AWKWARD}".encode()).decode()
    before, after = redact(f"Basic {encoded}").removeprefix("Basic ").split(MARK)
    assert len(before) <= 6 and len(after.rstrip("=")) <= 1


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("ACME_API_KEY", f" {RANDOM}\n", RANDOM),
        ("acme_token", "correct-horse-battery", "correct-horse-battery"),
        ("DB_PASS", "swordfish", "swordfish"),
        ("PGPASSWORD", "hunter2", "hunter2"),
        ("NEO4J_AUTH", "neo4j/s3cr3t-pw", "s3cr3t-pw"),
        ("STRIPE_KEY", "live-4-shop", "live-4-shop"),
        ("API_KEY_STAGING", RANDOM, RANDOM),
        ("ACME_API_KEYS", f"{RANDOM},{RANDOM[::-1]}", RANDOM),
        ("DATABASE_URL", "postgresql://app:p%40ss-w0rd@db/app", "p@ss-w0rd"),
        ("SENTRY_DSN", f"https://{RANDOM}@errors.example/1", RANDOM),
        ("STORAGE", f"AccountName=shop;AccountKey={RANDOM}==", f"{RANDOM}=="),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"Authorization=Bearer%20{RANDOM}", RANDOM),
        ("SERVICE_ACCOUNT", json.dumps({"client_secret": "swordfish"}), "swordfish"),
    ],
)
def test_which_variables_hold_secrets(monkeypatch, name, value, secret):
    monkeypatch.setenv(name, value)
    assert_only_the_secret_goes("The service refused § (401).", secret)
    monkeypatch.delenv(name)
    assert_only_the_secret_goes("It still refuses §.", secret)


def test_ordinary_variables_and_stand_ins_take_no_evidence_with_them(monkeypatch):
    ordinary = {
        "TOKENIZERS_PARALLELISM": "false",
        "PWD": "/srv/shop-2",
        "OLDPWD": "/srv/shop-1",
        "SSH_AUTH_SOCK": "/tmp/ssh-a1b2c3d4/agent.42",
        "MAX_TOKENS": "12800000",
        "TOKEN_ENCODING": "cl100k_base",
        "TOKEN_URL": "https://login.example/oauth2/v2a1b/token",
        "OUTPUT_KEY": "messages",
        "ROUTING_KEY": "orders.created",
        "GOOGLE_APPLICATION_CREDENTIALS": "/etc/keys/shop.json",
        "POSTGRES_PASSWORD": "postgres",
        "VECTOR_PASSWORD": "langchain",
        "OPENAI_API_KEY": "ollama",
        "ACME_API_KEY": "ACME_API_KEY",
        "DB_USER": "shopfront",
        "DB_PASSWORD": "shopfront",
        "USE_AUTH": "true",
    }
    for name, value in ordinary.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DATABASE_URL", "postgresql://warehouse:warehouse@db/app")
    monkeypatch.setenv("CRM_PASSWORD", "swordfish")
    text = " and ".join([*ordinary.values(), "warehouse", "/srv/swordfish/main.py", "swordfish_tools"])
    assert redact(text) == text


def test_a_token_that_is_renewed_does_not_push_out_the_other_secrets(monkeypatch):
    monkeypatch.setattr(variables, "_MOST_SECRETS", 50)
    monkeypatch.setenv("CRM_PASSWORD", "swordfish")
    for renewal in range(60):
        monkeypatch.setenv("CRM_TOKEN", f"renewal-{renewal}-x")
        assert redact(f"swordfish renewal-{renewal}-x") == f"{MARK} {MARK}"
    assert len(variables.known_secrets().secrets) == 50


def test_what_another_library_cut_short_goes_too(monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", secret := os.urandom(20).hex())
    assert redact(f"input_value='{secret[:14]}...{secret[-11:]}'") == f"input_value='{MARK}...{MARK}'"


def test_our_own_cuts_leave_no_part_of_a_secret(monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "Q7" * 20)
    for padding in range(0, 320, 7):
        text = f"{'x' * padding} {'Q7' * 20} {'x' * (320 - padding)}"
        assert "Q" not in beginning(text, 300) + excerpt(text) + excerpt([text])


def test_a_dotenv_file_is_read_as_a_program_would_load_it(tmp_path):
    lines = ["# keys", "export A_TOKEN=first-1 # ours", 'B_PASSWORD = "second 2"', "MODEL=gpt-4o-mini"]
    (tmp_path / ".env").write_text("\r\n".join(lines), encoding="utf-8-sig")
    remember_dotenv(tmp_path / ".env")
    remember_dotenv(tmp_path / "absent")
    assert redact("first-1, second 2, gpt-4o-mini") == f"{MARK}, {MARK}, gpt-4o-mini"


def test_a_json_like_value_keeps_its_shape(monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", RANDOM)

    def value(secret, known, pin):
        return {
            "headers": [(b"authorization", f"Bearer {secret}".encode()), ["X-Api-Key", secret], ("a", "b")],
            "cookies": {"session": secret},
            "body": {"user": {"password": pin, "apiKey": [secret]}, "text": json.dumps({"token": secret})},
            "env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "MODE", "value": "fast"}],
            "argv": ["deploy", "--token", secret, "--force"],
            known: f"sent {known}".encode() + b"\xff",
            "kept": {"api_key": None, "secret": "", "has_token": True, "max_tokens": 100, "token": 7},
            "schema": {"password": {"type": "string"}, "required": ["password", "username"]},
        }

    expected = value(MARK, MARK, MARK)
    assert redact_value(value("swordfish", RANDOM, 1234)) == expected
    assert redact_value(expected) == expected


_PARTS = [
    *"'\"\\=:,;&?@[]{}()<> \n",
    "://",
    "password",
    "token",
    "Cookie",
    "Bearer ",
    "--",
    "...",
    "abc",
    MARK,
]


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*_PARTS, RANDOM, f"sk-{RANDOM}", "password=", "token': '"]), max_size=25))
def test_redacting_twice_changes_nothing(parts):
    once = redact("".join(parts))
    assert redact(once) == once


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "unit",
    [
        "eyJ_",
        "://a:",
        "\\",
        "token=",
        "token='{}",
        "'token','a",
        "?token=<a>",
        ";pwd=$A",
        "A_KEY=a-",
        "cookie:=",
    ],
)
def test_hostile_text_does_not_hang_it(unit):
    """In quadratic time, each of these would take minutes."""
    assert redact(unit * (100_000 // len(unit)) + f" sk-{RANDOM}").endswith(MARK)
