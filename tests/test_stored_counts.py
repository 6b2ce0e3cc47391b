"""Counts pickled by earlier releases must keep opening."""

import base64
import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal

from fastclf import LabelCounts, ScoreCounts

MATRIX = [[0.5, 0.25, 0.25], [0.25, 0.125, 0.625], [0.5, 0.375, 0.125]]


def examples():
    """One of each layout."""
    return [
        LabelCounts(),
        LabelCounts(["a", "b", "b", "-"], ["a", "a", "b", "a"], [1, 2, 3, 4], ignore_label="-"),
        LabelCounts([[1, 0], [1, 1]], [[1, 1], [0, 1]], multilabel=True),
        ScoreCounts(),
        ScoreCounts(np.tile([0, 1, 0], 50_000), np.tile(np.float16([0.25, 0.5, 0.75]), 50_000)),
        ScoreCounts(["x", "y", "z"], [3, 2, 1], [0.5, 1, 2], pos_label="y"),
        ScoreCounts([1, 2, 3], MATRIX, labels=[1, 2, 3]),
        ScoreCounts([0, 2], MATRIX[:2]),
    ]


# The bytes of `pickle.dumps(examples(), 4)`. Never regenerate them: add those of the next format.
FORMAT_1 = base64.b64decode("""
gASVVwgAAAAAAABdlCiMB2Zhc3RjbGaUjAtMYWJlbENvdW50c5STlCmBlH2UKIwGZm9ybWF0lEsBjAhzZXR0aW5nc5R9lCiMDGln
bm9yZV9sYWJlbJROjAptdWx0aWxhYmVslIl1jAtsYWJlbF9raW5kc5SMAWKUaAyGlIwNd2hvbGVfd2VpZ2h0c5SIdWJoAymBlH2U
KGgGSwFoB32UKGgJjAEtlGgKiXVoC4wBVZRoE4aUaA6IjAVjZWxsc5R9lCiMB2NsYXNzZXOUXZQojAFhlIwBYpRljAR0cnVllIwW
bnVtcHkuX2NvcmUubXVsdGlhcnJheZSMDF9yZWNvbnN0cnVjdJSTlIwFbnVtcHmUjAduZGFycmF5lJOUSwCFlEMBYpSHlFKUKEsB
SwOFlGgfjAVkdHlwZZSTlIwCaTiUiYiHlFKUKEsDjAE8lE5OTkr/////Sv////9LAHSUYolDGAAAAAAAAAAAAQAAAAAAAAABAAAA
AAAAAJR0lGKMCXByZWRpY3RlZJRoHmghSwCFlGgjh5RSlChLAUsDhZRoK4lDGAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAJR0lGKM
BmNvdW50c5RoHmghSwCFlGgjh5RSlChLAUsDhZRoKIwCZjiUiYiHlFKUKEsDaCxOTk5K/////0r/////SwB0lGKJQxgAAAAAAADw
PwAAAAAAAABAAAAAAAAACECUdJRidXViaAMpgZR9lChoBksBaAd9lChoCU5oCoh1aAuMAWmUaEWGlGgOiIwJcGVyX2xhYmVslGge
aCFLAIWUaCOHlFKUKEsBSwRLAoaUaCuJQ0ABAAAAAAAAAAEAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAAAAAA
AAAAAAAAAAAAAAAAAAAAlHSUYowIb3V0Y29tZXOUfZQoaDdoHmghSwCFlGgjh5RSlChLAUsDSwKGlGgriEMwAQAAAAAAAAAAAAAA
AAAAAAEAAAAAAAAAAQAAAAAAAAABAAAAAAAAAAAAAAAAAAAAlHSUYowHd2VpZ2h0c5RoHmghSwCFlGgjh5RSlChLAUsChZRoK4lD
EAEAAAAAAAAAAQAAAAAAAACUdJRidXViaAGMC1Njb3JlQ291bnRzlJOUKYGUfZQoaAZLAWgHfZQojAlwb3NfbGFiZWyUTmgJTowG
bGFiZWxzlE51jAV3aWR0aJRLAGgXXZSMBnN0b3Jlc5RdlIwHd2FpdGluZ5RdlHViaF4pgZR9lChoBksBaAd9lChoYk5oCU5oY051
aGRLAWgXXZQoSwBLAWVoZl2UfZQojAhwb3NpdGl2ZZRoHmghSwCFlGgjh5RSlChLAUsDhZRoKIwCdTGUiYiHlFKUKEsDjAF8lE5O
Tkr/////Sv////9LAHSUYolDAwAAAZR0lGKMBnNjb3Jlc5RoHmghSwCFlGgjh5RSlChLAUsDhZRoKIwCZjKUiYiHlFKUKEsDaCxO
Tk5K/////0r/////SwB0lGKJQwYAOgA0ADiUdJRiaFZoHmghSwCFlGgjh5RSlChLAUsDhZRoPolDGAAAAAAAauhAAAAAAABq6EAA
AAAAAGroQJR0lGKMEndlaWdodHNfYXJlX2NvdW50c5SIdWFoaF2UdWJoXimBlH2UKGgGSwFoB32UKGhijAF5lGgJTmhjTnVoZEsB
aBdoZWhmXZR9lChocGgeaCFLAIWUaCOHlFKUKEsBSwOFlGh3iUMDAAEAlHSUYmh8aB5oIUsAhZRoI4eUUpQoSwFLA4WUaCiMAmk4
lImIh5RSlChLA2gsTk5OSv////9K/////0sAdJRiiUMYAwAAAAAAAAACAAAAAAAAAAEAAAAAAAAAlHSUYmhWaB5oIUsAhZRoI4eU
UpQoSwFLA4WUaD6JQxgAAAAAAADgPwAAAAAAAPA/AAAAAAAAAECUdJRiaI2JdWFoaF2UdWJoXimBlH2UKGgGSwFoB32UKGhiTmgJ
TmhjXZQoSwFLAksDZXVoZEsDaBddlChLAUsCSwNlaGZdlCh9lChocGgeaCFLAIWUaCOHlFKUKEsBSwOFlGh3iUMDAQAAlHSUYmh8
aB5oIUsAhZRoI4eUUpQoSwFLA4WUaCiMAmY4lImIh5RSlChLA2gsTk5OSv////9K/////0sAdJRiiUMYAAAAAAAA4D8AAAAAAADQ
PwAAAAAAAOA/lHSUYmhWTmiNiHV9lChocGgeaCFLAIWUaCOHlFKUKEsBSwOFlGh3iUMDAAEAlHSUYmh8aB5oIUsAhZRoI4eUUpQo
SwFLA4WUaL+JQxgAAAAAAADQPwAAAAAAAMA/AAAAAAAA2D+UdJRiaFZOaI2IdX2UKGhwaB5oIUsAhZRoI4eUUpQoSwFLA4WUaHeJ
QwMAAAGUdJRiaHxoHmghSwCFlGgjh5RSlChLAUsDhZRov4lDGAAAAAAAANA/AAAAAAAA5D8AAAAAAADAP5R0lGJoVk5ojYh1ZWho
XZR1YmheKYGUfZQoaAZLAWgHfZQoaGJOaAlOaGNOdWhkSwNoF12UKEsASwJlaGZdlGhoXZR9lChoF12UKEsASwJljAVjb2Rlc5Ro
HmghSwCFlGgjh5RSlChLAUsChZRoKIwCdTSUiYiHlFKUKEsDaCxOTk5K/////0r/////SwB0lGKJQwgAAAAAAQAAAJR0lGJofGge
aCFLAIWUaCOHlFKUKEsBSwJLA4aUaCiMAmY4lImIh5RSlChLA2gsTk5OSv////9K/////0sAdJRiiUMwAAAAAAAA4D8AAAAAAADQ
PwAAAAAAANA/AAAAAAAA0D8AAAAAAADAPwAAAAAAAOQ/lHSUYmhWTnVhdWJlLg==
""")


def test_format_1_opens_and_keeps_counting():
    empty, labels, multilabel, no_scores, folded, weighted, classes, waiting = pickle.loads(
        FORMAT_1
    )
    assert empty.total == no_scores.total == 0
    assert labels.update(["-", "a"], ["b", "b"]).confusion_matrix().tolist() == [[1, 1], [2, 3]]
    assert labels.confusion_matrix().dtype == np.int64
    assert multilabel.recall_score(average=None).tolist() == [0.5, 1]
    assert multilabel.precision_score(average="samples") == 0.75
    assert folded.roc_auc_score() == 0.5
    assert folded.at(0.5).confusion_matrix().tolist() == [[50_000, 50_000], [0, 50_000]]
    assert weighted.roc_auc_score() == 0.8
    assert classes.roc_auc_score(average=None).tolist() == [0.75, 0, 0]
    assert waiting.update([1], MATRIX[2:]).roc_auc_score(average=None).tolist() == [0.75, 1, 1]


def test_stored_counts_add_to_fresh_ones():
    for stored, fresh in zip(pickle.loads(FORMAT_1), examples(), strict=True):
        assert (stored + fresh).total == 2 * fresh.total
        assert_equal(stored.__getstate__(), fresh.__getstate__())


def test_pickles_name_nothing_private():
    assert b"fastclf._" not in pickle.dumps(examples())


@pytest.mark.parametrize("kind", [LabelCounts, ScoreCounts])
def test_a_later_format_is_refused(kind):
    stored = {**kind().__getstate__(), "format": 2}
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        kind().__setstate__(stored)
