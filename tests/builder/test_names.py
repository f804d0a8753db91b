"""Any name that a file or a folder can have."""

from hypothesis import example, given
from hypothesis import strategies as st

from tasks.builder import names
from tasks.builder.identifiers import Key, key_in_path, parse_key

PARTS = [*"._-/ \n%Aa01\xe9\u0130", "thm", ".TIF", ".jpg", ".mets", ".xml", ".alto", ".QC", "recd_", "\udce9"]
NAMES = st.lists(st.sampled_from(PARTS), min_size=1, max_size=8).map("".join)


@given(NAMES)
@example("9" * 5000)
def test_a_name_has_one_role_and_one_place_in_the_order(name):
    roles = names.is_mets, names.is_misnamed_mets, names.is_thumbnail, names.is_page_image
    found = [role for role in roles if role(name)]
    assert len(found) <= 1 or names.is_misnamed_mets in found
    assert names.natural_order(f"2_{name}") < names.natural_order(f"10_{name}")
    assert names.extension(names.without_extra_dots(name)) == names.extension(name)


@given(NAMES.map(lambda name: f"p{name}1"), st.sampled_from(names.IMAGES))
def test_a_pages_files_share_its_stem(stem, ending):
    made = [stem + one for one in (ending.upper(), ".jp2", names.THUMBNAIL, names.ALTO, ".txt")]
    assert set(map(names.page_stem, made)) == {names.folded(stem)}


@given(st.from_regex("[A-Z]{2}[A-Z0-9]{4}[0-9]{9}", fullmatch=True), st.lists(NAMES, max_size=2))
def test_each_shape_of_folder_names_its_item_at_any_depth(text, above):
    key = Key(text[:10], text[10:])
    for path in (str(key), key.url_path, f"{key.bibid}/VID{key.vid}", key.folder):
        assert key_in_path([*above, *path.lower().split("/")]) == key == parse_key(key.did)
