import numpy as np
import pandas as pd

from er_core.data.generator import generate
from er_core.engine import Job, most_instructive, retrieve
from er_core.engine.regression import inputs_from
from er_core.matching.features import pair_features


def test_each_question_has_the_largest_variance_by_a_direct_inverse(tmp_path):
    generate(tmp_path / "data", rows=200, seed=3)
    table = pd.read_csv(tmp_path / "data" / "records.csv", dtype=str, keep_default_na=False).set_index("id")
    job = Job.prepare([table], [(name,) for name in table], link=False)
    found, position = retrieve(job), np.unique(job.row_of, return_index=True)[1]
    left, right = found.left[:150], found.right[:150]
    pairs = np.column_stack([position[left], position[right]])
    doubt = np.append(np.full(10, 0.2), np.random.default_rng(0).uniform(0.01, 0.25, 140))

    features = pair_features(job.records.profile, left, right)
    inputs = inputs_from(job, features, np.zeros(features.shape[:2])).reshape(150, -1)
    inputs = np.column_stack([inputs - inputs.mean(axis=0), np.ones(150)])
    asked = list(range(10))
    for _ in range(20):
        precision = np.eye(inputs.shape[1]) + (inputs[asked].T * doubt[asked]) @ inputs[asked]
        worth = doubt * (inputs @ np.linalg.inv(precision) * inputs).sum(axis=1)
        worth[asked] = -1
        asked.append(int(worth.argmax()))

    assert list(most_instructive(job, pairs[10:], doubt[10:], pairs[:10], 20) + 10) == asked[10:]
