"""URLs, and the parts of them that must be neither stored nor shown."""

import hashlib
import re

_SCHEME = re.compile(r"[a-z][a-z0-9]+://")
_URL_IN_TEXT = re.compile(r"[a-z][a-z0-9]+://[^\s'\"]+")
# A password may hold a slash or an at sign, so only digits after the colon mean a port.
_USER = re.compile(r"^(\w+://)(?:[^/?]*|[^/:?\[]*:(?!\d+[/?])[^@]*)@")
_SECRET_PARAMETER = re.compile(
    r"x-(amz|goog|oss|obs)-.*"  # presigned by an object store
    r"|sig|s[eiprstv]|sip|spr|srt|sdd|sk(oid|tid|[estv])"  # Azure's shared access signatures
    r"|expires|policy|key-pair-id|googleaccessid|auth|authorization|pwd?|pass|jwt"
    r"|.*(signature|token|secret|passw|credential|hmac|(api|access|auth)[-_]?key).*",
    re.IGNORECASE,
)
_LIKE_A_KEY = re.compile(r"[A-Za-z0-9]{16}")


def is_remote(url: str) -> bool:
    """Whether this is a URL and not a path."""
    return _SCHEME.match(url) is not None


def is_web(url: str) -> bool:
    """Whether a web server has this. Only there does a question mark start a query."""
    return url.startswith(("http://", "https://"))


def without_query(url: str) -> str:
    return url.partition("?")[0] if is_web(url) else url


def public(url: str) -> str:
    """A location without user, password, signature or token. The rest of a query stays, as it may name the picture."""
    if not is_remote(url):
        return url
    url = _USER.sub(r"\1", url)
    address = without_query(url)
    parameters = [_public_parameter(each) for each in url[len(address) + 1 :].split("&")]
    query = "&".join(filter(None, parameters))
    return f"{address}?{query}" if query else address


def public_text(text: str) -> str:
    """A message with each URL in it made `public`."""
    return _URL_IN_TEXT.sub(lambda found: public(found[0]), text)


def _public_parameter(parameter: str) -> str:
    name, equals, value = parameter.partition("=")
    if _SECRET_PARAMETER.fullmatch(name):
        return ""
    if _LIKE_A_KEY.search(value if equals else name):  # it may as well be an id, so its hash keeps scenes apart
        digest = hashlib.sha256(parameter.encode(errors="surrogatepass")).hexdigest()[:12]
        return f"{name}=~{digest}" if equals else f"~{digest}"
    return parameter
