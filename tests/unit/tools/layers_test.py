import unittest

from layers import violations


class Layers(unittest.TestCase):
    def test_includes_that_run_the_right_way_pass(self) -> None:
        for path, name in [
            ("server/site/a.cpp", '"server/storage/b.hpp"'),
            ("server/admin/a.cpp", '"server/transport/b.hpp"'),
            ("server/main.cpp", '"config/settings.hpp"'),
            ("metrics/src/a.cpp", "<loopserve/timer.hpp>"),
            ("server/http/a.cpp", '"metrics.hpp"'),
            ("tests/e2e/a.cpp", '"server/site/b.hpp"'),
        ]:
            self.assertEqual(list(violations(path, f"#include {name}")), [])

    def test_includes_that_run_the_wrong_way_are_located(self) -> None:
        for path, name in [
            ("server/storage/a.cpp", '"server/site/b.hpp"'),
            ("server/storage/a.cpp", '"../site/b.hpp"'),
            ("server/site/a.cpp", '"config/settings.hpp"'),
            ("server/site/a.cpp", '"server/wiring.hpp"'),
            ("server/main.cpp", '"tests/support/files.hpp"'),
            ("loop/src/a.cpp", "<loopserve/metrics/process.hpp>"),
            ("config/a.cpp", "<loopserve/timer.hpp>"),
            ("loop/src/a.cpp", "<spdlog/spdlog.h>"),
        ]:
            [message] = violations(path, f"// first line\n#include {name}")
            self.assertTrue(message.startswith(f"{path}:2: "), message)

    def test_a_new_folder_needs_a_row(self) -> None:
        [message] = violations("server/novel/a.cpp", "")
        self.assertIn("new folder", message)


if __name__ == "__main__":
    unittest.main()
