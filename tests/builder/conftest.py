import pytest


@pytest.fixture
def cores(new_core):
    """The settings for a new pair of Solr cores."""
    return {"solr_documents": new_core("documents"), "solr_pages": new_core("pages")}
