from tests.pipeline.conftest import client, command, original  # noqa: F401
from tests.pipeline.test_object_store import bucket, fetched  # noqa: F401
