import tempfile
import unittest
from pathlib import Path

from troika_jobs.yaml_file import write_yaml


class WriteYaml(unittest.TestCase):
    def test_a_mined_value_names_no_variable(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "candidate.yaml")
            write_yaml(path, {"rules": [{"condition": 'input.shop == "${KEY}"', "priority": 1}]})
            self.assertEqual(path.read_text(), 'rules:\n- condition: input.shop == "$${KEY}"\n  priority: 1\n')
