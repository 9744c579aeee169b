import unittest

import numpy as np

from troika_jobs.lstm.candidate import with_model
from troika_jobs.lstm.tuning import best_threshold, periods
from troika_jobs.manifest import Labels
from troika_jobs.report import JobError

LABELS: Labels = {"names": ["fraud"], "delay_ms": 0, "from": 0, "to": 999}


class LstmTest(unittest.TestCase):
    def test_training_again_replaces_its_own_rule_and_keeps_the_analysts(self) -> None:
        own = [
            {"name": "sure", "condition": "user.anomaly >= 0.99", "action": "risk_score += 50"},
            {"name": "large", "condition": "user.anomaly >= 0.2 && input.amount > 90", "action": "anomaly_score += 1"},
        ]
        first = with_model({"rules": own}, "user.anomaly", {"window": "30d"}, 0.5)
        second = with_model(first, "user.anomaly", {"window": "7d"}, 0.7)
        rule = {"name": "anomaly_1", "condition": "user.anomaly >= 0.7", "action": "anomaly_score += 1"}
        self.assertEqual(second, {"rules": [*own, rule], "features": {"user.anomaly": {"window": "7d"}}})

    def test_the_periods_follow_each_other_and_leave_out_what_has_no_label_yet(self) -> None:
        times = np.arange(1200)
        spans = [(rows[0], rows[-1]) for rows in periods(times, times % 10 == 0, LABELS)]
        self.assertEqual(spans, [(0, 699), (700, 849), (850, 999)])

    def test_bad_requests_of_one_moment_cannot_be_split(self) -> None:
        times = np.arange(1000) // 100
        with self.assertRaisesRegex(JobError, "spread over time"):
            periods(times, times == 5, LABELS)

    def test_the_threshold_lies_between_the_bad_and_the_good(self) -> None:
        scores = np.array([0.1, 0.8, 0.4, 0.9])
        self.assertEqual(best_threshold(scores, scores > 0.5), 0.6)
