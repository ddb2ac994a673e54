import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans as ForeignKMeans

import shoal
from shoal import ShoalError
from shoal.store import archive


@pytest.fixture
def saved(tmp_path, blobs):
    shoal.save(shoal.KMeans(3, random_state=0).fit(blobs()), path := tmp_path / "model.shoal")
    return path


def rewrite(path, change, sign=True):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    manifest, digest = json.loads(members["model.json"]), members.pop("sha256")
    change(manifest)
    members["model.json"] = json.dumps(manifest).encode()
    members["sha256"] = archive._digest(members) if sign else digest
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)


def test_a_model_comes_back_whole_but_without_its_rows(tmp_path, blobs):
    table = pd.DataFrame(blobs(), columns=["a", "b", "<c>", "ü"])
    model = shoal.KMeans(
        3, init=table[:3], record_steps=True, random_state=np.random.RandomState(0)
    )
    shoal.save(model.fit(table), tmp_path / "m.shoal")
    loaded = shoal.load(tmp_path / "m.shoal")
    np.testing.assert_array_equal(loaded.predict(table), model.labels_)
    np.testing.assert_array_equal(loaded.steps_["cost"], model.steps_["cost"])
    assert loaded.feature_names_in_.tolist() == list(table)
    assert not hasattr(loaded, "labels_")


def test_a_cut_or_changed_file_never_loads_wrong(saved):
    whole, centres = saved.read_bytes(), shoal.load(saved).cluster_centers_
    refused = 0
    for place in range(0, len(whole), 3):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :],
        ):
            saved.write_bytes(damaged)
            try:
                np.testing.assert_array_equal(shoal.load(saved).cluster_centers_, centres)
            except ShoalError:
                refused += 1
    assert refused > len(whole) / 2


def test_an_edited_manifest_is_refused(saved):
    rewrite(saved, lambda manifest: manifest.update(root=1), sign=False)
    with pytest.raises(ShoalError, match="checksum"):
        shoal.load(saved)


def test_a_newer_format_says_to_upgrade(saved):
    rewrite(saved, lambda manifest: manifest.update(format_version=99))
    with pytest.raises(ShoalError, match=r"format 99.*Upgrade"):
        shoal.load(saved)


@pytest.mark.parametrize("name", ["save", "Stream", "os.system"])
def test_only_shoal_s_models_can_be_named(saved, name):
    rewrite(saved, lambda manifest: manifest["root"]["model"].__setitem__(0, name))
    with pytest.raises(ShoalError, match="damaged"):
        shoal.load(saved)


@pytest.mark.parametrize("model", [ForeignKMeans(), shoal.KMeans(init=print), [1, 2]])
def test_a_failed_save_leaves_the_old_file(saved, model):
    before = saved.read_bytes()
    with pytest.raises(ShoalError, match="cannot be saved"):
        shoal.save(model, saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_missing_places_are_named(tmp_path):
    with pytest.raises(ShoalError, match=r"Cannot read .*nothing"):
        shoal.load(tmp_path / "nothing")
    with pytest.raises(ShoalError, match=r"Cannot write .*nowhere"):
        shoal.save(shoal.PCA(), tmp_path / "nowhere" / "m.shoal")
