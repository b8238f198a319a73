import re
import runpy
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "emoji_counts.py"


def test_both_methods_count_the_emoji(monkeypatch, capsys, tmp_path):
    (tmp_path / "emoji.csv").write_text("value,count\n👍,70\n👩‍🚀,25\n🎉,5\n", encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "emoji.csv"), "--clients", "40000"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    rows = [re.findall(r"(-?[\d.]+)%", line) for line in capsys.readouterr().out.splitlines()]
    shares = [list(map(float, row)) for row in rows if len(row) == 5]
    assert len(shares) == 3
    # Standard errors are at most 0.45 points, so 3 is passed less than once in 1e9.
    for true, hubbub, _, _, apple in shares:
        assert abs(hubbub - true) < 3
        assert abs(apple - true) < 3
