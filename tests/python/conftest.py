import pytest


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="where the engines under test run")


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("--device")
