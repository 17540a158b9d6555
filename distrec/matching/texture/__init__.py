"""The appearance cue (Chen, Lee, Murphy-Chutorian and Triesch): find objects by their print.

For a library, once:

- `templates.print_worth(view)` says how much evidence for this cue a view has;
- `AppearanceIndex.build(views, scales, search)` indexes those that have enough.

For a scene:

- `extract(pixels, index.parts(width, height))` gives Gabor jets at interest points, whatever the library;
- `screen(index, features, pixels)` gives the `PrintScene` and the `Votes` of each entry that may be there;
- `match(index, scene, entry, votes)` gives that entry's `Hypothesis` list;
- `verify(index, scene, entry, pose)` gives the hypothesis at a pose that another cue found.

`distrec.recognition.belief.infer` then chooses among the hypotheses.
"""

from distrec.features.jets import extract
from distrec.matching.texture.hypotheses import Hypothesis, match, verify
from distrec.matching.texture.index import AppearanceIndex
from distrec.matching.texture.screening import PrintScene, Votes, screen

__all__ = ["AppearanceIndex", "Hypothesis", "PrintScene", "Votes", "extract", "match", "screen", "verify"]
