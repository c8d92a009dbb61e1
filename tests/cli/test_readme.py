"""The README's sessions, which need no tool but ours."""
from support.harness import ROOT, main, native_only
from support.sessions import Session, console_blocks


@native_only
class Readme(Session):
    def test_it_shows_real_output(self):
        self.run_sessions(console_blocks((ROOT / "README.md").read_text()))


main()
