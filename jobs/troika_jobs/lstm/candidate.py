"""The live subgraph with a trained model in it."""

import re

from ..aliases import Json
from ..names import free_names

ACTION = "anomaly_score += 1"


def with_model(live: Json, key: str, feature: Json, threshold: float) -> Json:
    """It replaces the feature and the rule of an earlier training. Other rules that read the feature stay."""
    test = f"{key} >= "

    def is_earlier(rule: Json) -> bool:
        return rule.get("action") == ACTION and bool(re.fullmatch(rf"{re.escape(test)}\S+", str(rule["condition"])))

    rules = [rule for rule in live.get("rules", []) if not is_earlier(rule)]
    name = next(free_names({**live, "rules": rules}, "anomaly"))
    rule = {"name": name, "condition": f"{test}{threshold}", "action": ACTION}
    return {**live, "features": {**live.get("features", {}), key: feature}, "rules": [*rules, rule]}
