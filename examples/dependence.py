"""Two made-up problems with strong dependence. It costs naive Bayes in only one.

In the first, one noisy sensor is recorded three times. Naive Bayes counts its evidence
thrice and is too sure, yet every decision is the best possible. In the second, XOR, neither
switch alone says anything of the lamp: naive Bayes can only guess, and TAN is always right.
"""

import numpy as np

from probclf import TreeAugmentedNB
from probclf.information import diagnose

rng = np.random.default_rng(0)
n = 4000

rain = rng.random(n) < 0.5
sensor = rain ^ (rng.random(n) < 0.2)
print(f"One sensor, three records. The least possible error: {np.mean(sensor != rain):.1%}")
print(diagnose({"log": sensor, "backup": sensor, "display": sensor}, rain, n_pairs=2))

hall, stairs, door = rng.random((3, n)) < 0.5
switches, lamp = {"hall": hall, "stairs": stairs, "door": door}, hall ^ stairs
print("\nA lamp with two switches. The least possible error: 0.0%")
print(diagnose(switches, lamp, n_pairs=2))
print("TAN's parents:", TreeAugmentedNB().fit(switches, lamp).parents_)
