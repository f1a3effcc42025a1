"""The page, in a browser."""

import subprocess
import unittest

from capture_scenario import SERVER, sql
from harness import Browser, Served
from selenium.webdriver.common.keys import Keys
from server_tests import ODD


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.served = Served()
        cls.addClassCleanup(cls.served.stop)
        cls.page = Browser()
        cls.addClassCleanup(cls.page.driver.quit)
        cls.page.driver.get(cls.served.link)

    def tearDown(self):
        self.assertEqual(self.page.faults(), [])
        self.assertEqual(self.page.texts("main :is(b, i, u, img)"), [], "data has become markup")
        unlabelled = "main :is(input, select):not(label *), main textarea:not([aria-label])"
        self.assertEqual(self.page.texts(unlabelled), [])

    def expect_chart(self, series, number=0):
        self.page.until(lambda: self.page.chart(number) == series)

    def test_overview(self):
        self.page.go()
        self.page.see(".node.table", "services")
        self.assertNotIn("token", self.page.driver.current_url)
        inputs = int(sql("SELECT sum(cardinality(inputs)) FROM dsms.queries"))
        self.page.until(lambda: len(self.page.texts(".edge")) == inputs)
        self.page.click(".node.query", ODD)
        self.page.see("td", "<img src=x")
        self.assertEqual(self.page.texts("td")[2], "9007199254740993")
        self.assertEqual(self.page.texts("h1") + self.page.texts("th")[1:2], [ODD, "<i>{x}</i>"])
        self.assertLess(max(cell.size["width"] for cell in self.page.driver.find_elements("css selector", "td")), 500)

    def test_a_failed_query(self):
        sql("SELECT dsms.create_stream('brief', 'ts timestamptz', time_column => 'ts')",
            "SELECT dsms.register_query('broken', 'TABLE brief')", "ALTER TABLE broken ADD CHECK (false)",
            "INSERT INTO brief VALUES ('epoch')", "SELECT dsms.finish('brief')", "SELECT dsms.sync()")
        self.addCleanup(sql, "DROP TABLE broken", "SELECT dsms.drop_stream('brief')")
        self.page.go("query", "broken")
        self.page.see(".message.error", "violates check constraint")
        self.page.see(".message.error", "until the cause is removed")
        self.page.see("#toggle", "Resume")

    def test_charts_of_each_shape(self):
        self.page.go("query", "by_host")
        self.expect_chart({"a": [1, 3, 14], "b": [10, 10, None]})
        self.page.enter("series", "none")
        self.expect_chart({"bytes": [11, 13, 14]})
        self.page.go("query", "hosts")
        self.expect_chart({"a": [1, 1, 2], "b": [1, None, None]})
        self.page.go("query", "totals")
        self.expect_chart({"bytes": [15, 10]})
        self.page.go("query", "chained")
        self.expect_chart({"count": [5]})
        for view in "query", "editor":
            self.page.go(view, "missing")
            self.page.see(".empty", "no such query")

    def test_streams_and_losses(self):
        self.page.go("stream", "hits")
        self.page.see("td", "1970-01-01 00:00:02+00")
        self.page.click(".tabs a", "rejected")
        self.page.see("td", "<u>late</u>")
        self.page.go("losses")
        self.page.see("td", "division by zero")

    def test_plan(self):
        self.page.go("query", "by_host", "plan")
        self.page.see(".node.shared", "shared by 2")
        self.assertEqual(", ".join(self.page.texts(".node strong")).replace("shared by 2", ""),
                         sql("SELECT operator FROM dsms.operators WHERE query = 'by_host' ORDER BY number"))
        self.page.find("button.node[value='0']").send_keys(Keys.ENTER)
        self.page.see("#operator h2", "Stream Output")
        self.page.until(lambda: self.page.chart(2).get("state"))
        self.assertEqual(self.page.run("return document.activeElement.value"), "0", "a refresh has taken the focus")

    def test_pause_and_options(self):
        def expect(rows):
            query = "SELECT state, keep FROM dsms.queries WHERE name = 'ratios'"
            self.page.until(lambda: sql(query) == rows)
        self.page.go("query", "ratios", "options")
        self.page.see("pre", "SELECT 800 / (port - 22)")
        self.page.click("#toggle", "Pause")
        self.page.enter("keep", "soon\n")
        self.page.see(".message.error", "invalid input syntax for type interval")
        self.page.enter("keep", "2 hours\n")
        expect("paused 02:00:00")
        self.page.see(".message.done", "Saved")
        self.page.click("#toggle", "Resume")
        self.page.enter("keep", "\n")
        expect("running")
        self.page.go("stream", "hits", "options")
        self.page.enter("on_late", "admit")
        self.page.click("form button", "Save")
        self.page.see(".message.done", "Saved")
        self.assertEqual(sql("SELECT on_late FROM dsms.streams WHERE name = 'hits'"), "admit")

    def test_an_error_is_shown_at_its_character(self):
        self.page.go("editor")
        self.page.write_cql("SELECT 'é😀😀',\n  '😀', byte FROM hits [NOW]")
        self.page.click("#explain")
        self.page.see("#outcome", 'Line 2, column 8: column "byte" does not exist')
        self.page.see("#outcome", "Hint: Perhaps you meant")
        self.assertEqual(self.page.texts(".mistake"), ["byte"])

    def test_every_template_can_run(self):
        self.page.go("editor")
        self.page.enter("stream", "hits")
        self.page.see("#templates", "Moving average")
        templates = self.page.driver.execute_async_script("""
            const [stream, columns, done] = arguments;
            import('./templates.js').then(({templatesFor}) =>
              done([...templatesFor(stream, columns), ...templatesFor({name: 'packets', kind: 'packets'}, [])]))""",
                                                          {"name": "hits"}, self.served.ask("columns", name="hits"))
        self.assertEqual(len(templates), 11)
        for template in templates:
            plan = self.served.ask("call", function="explain", arguments={"name_or_cql": template["cql"]})
            self.assertIn("lines", plan)
        self.page.click("#templates button", "Most frequent")
        self.page.click("#explain")
        self.page.see("#outcome pre", 'Stream Scan: hits')

    def test_register_watch_and_replace(self):
        sql("SELECT dsms.create_stream('live', 'ts timestamptz, v int', time_column => 'ts')")
        self.addCleanup(sql, "DROP TABLE sums", "SELECT dsms.drop_stream('live')")
        self.page.go("editor")
        self.page.write_cql("ISTREAM(SELECT sum(v) FROM live [RANGE 2 SECONDS SLIDE 2 SECONDS])")
        self.page.enter("name", "Sums\n")
        self.page.see(".message.notice", "RSTREAM")
        self.page.click("#outcome a")
        self.page.see(".empty", "No results yet")
        sql("INSERT INTO live VALUES (to_timestamp(0), 7)", "SELECT dsms.advance('live', to_timestamp(2))")
        self.expect_chart({"sum": [7]})

        sql("SELECT dsms.register_query('sums', 'RSTREAM(SELECT sum(v) FROM live [NOW])', replace => true, "
            "keep => '1 day', lag_target => '5 s', shed_by => '{v}', priority => 2)")
        self.page.go("editor", "sums")
        self.page.see(".CodeMirror", "sum(v)")
        self.page.write_cql("RSTREAM(SELECT sum(v), count(*) FROM live [NOW])")
        self.page.click("#register", "Replace")
        self.page.see("#outcome", "sums is replaced")
        self.assertEqual(sql("SELECT keep, lag_target, shed_by, priority, obj_description(definition) ~ 'count' "
                             "FROM dsms.queries WHERE name = 'sums'"), "24:00:00 00:00:05 {v} 2 t")
        sql("SELECT dsms.sync()")
        self.page.go("query", "sums", "losses")
        self.page.see("[aria-label=Gaps] td", sql("SELECT min(reason) FROM dsms.gaps WHERE name = 'sums'") or "a gap")

    # By its name it runs last, since a restart forgets the recent rows of streams.
    def test_when_servers_stop(self):
        served = Served()
        self.addCleanup(self.page.driver.get, self.served.link)
        self.addCleanup(served.stop)
        self.page.driver.get(served.link.partition("#")[0])
        self.page.see("#banner", "needs a token")
        self.page.find("#login input").send_keys(served.token + "\n")
        self.page.see("aside nav", "by_host")

        def banner_after(action):
            subprocess.run([SERVER, "ctl", action], check=True)
            self.page.run("document.dispatchEvent(new Event('visibilitychange'))")
        banner_after("stop")
        try:
            self.page.see("#banner", "has lost the database")
        finally:
            banner_after("start")
        self.page.until(lambda: self.page.texts("#banner") == [""])
        self.assertIn("queries", self.served.ask("status"), "a session from before the restart was used")
        self.assertEqual(served.stop(), (0, ""))
        self.page.see("#banner", "has lost dsms serve")
