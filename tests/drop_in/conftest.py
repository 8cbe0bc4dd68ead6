import pytest
import sklearn.cluster  # noqa: F401 (it loads the libraries whose threads are limited below)
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """On a busy machine, the spinning threads of hmmlearn's k-means make it take minutes."""
    with threadpool_limits(1):
        yield
