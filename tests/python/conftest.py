import pytest

import ingot
import small_models


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="where the engines under test run")


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("--device")


@pytest.fixture(scope="session")
def dense_model(tmp_path_factory):
    return small_models.dense(tmp_path_factory.mktemp("dense"))


@pytest.fixture(scope="session")
def dense_engine(dense_model, device):
    return ingot.build(dense_model, device=device)


@pytest.fixture(scope="session")
def dense_file(dense_engine, dense_model):
    path = dense_model.with_suffix(".ingot")
    dense_engine.save(path)
    return path
