"""How people write yes, no and nothing, in lower case and with no spaces around."""

import math

# Where a number or an answer is due, these say that there is none. As text they stay text.
MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "1.00"), 1.0),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "0.00", ".00"), 0.0),
    **dict.fromkeys(MISSING, math.nan),
}
NOT_AN_ANSWER = "not yes, y, true or 1, nor no, n, false or 0, nor blank or NA"
