"""The server's guards and answers, without a browser."""

import http.client
import os
import ssl
import subprocess
import tempfile
import unittest
from pathlib import Path

from capture_scenario import sql
from harness import Served

ODD = '"<b>""odd""/%</b>"'
TOKEN = "0123456789abcdef+/="


class ServerTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.served = Served()
        cls.addClassCleanup(cls.served.stop)

    def serve(self, *arguments, **options):
        served = Served(*arguments, **options)
        self.addCleanup(served.stop)
        return served

    def scratch(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def status(self, path="/api/status", body="{}", **headers):
        return self.served.request(path, body, **headers).status

    def call(self, function, **arguments):
        return self.served.ask("call", function=function, arguments=arguments)


class Guards(ServerTest):
    def test_data_needs_the_token(self):
        token = self.served.token
        self.assertRegex(self.served.link, r"^http://127\.0\.0\.1:\d+/#token=[0-9a-f]{48}$")
        for path, body in [("/api/status", "{}"), ("/metrics", None)]:
            self.assertEqual(self.status(path, body), 200)
            for wrong in [None, "Bearer", token, f"Bearer {token[:-1]}", f"Bearer {token[:-1]}x", f"Bearer {token}0"]:
                self.assertEqual(self.status(path, body, Authorization=wrong), 401, wrong)
            self.assertEqual(self.status(f"{path}?token={token}", body, Authorization=None), 401)
        self.assertIn('stream="hits"', self.served.request("/metrics").text)

    def test_the_page_needs_none(self):
        page = self.served.request("/", Authorization=None)
        self.assertEqual(page.status, 200)
        self.assertIn("default-src 'none'; script-src 'self';", page.headers["Content-Security-Policy"])
        self.assertEqual(page.headers["Referrer-Policy"], "no-referrer")
        self.assertEqual(self.status("/../Makefile", None), 404)

    def test_host_and_origin(self):
        own = f"127.0.0.1:{self.served.port}"
        for host in ["localhost:9", "LOCALHOST", "[::1]:9"]:
            self.assertEqual(self.status(Host=host), 200, host)
        for host in ["other.example", "localhost.example", "127.0.0.1.example", ""]:
            self.assertEqual((self.status(Host=host), self.status("/", None, Host=host)), (403, 403), host)
        self.assertEqual(self.status(Origin=f"http://{own}"), 200)
        for origin in ["null", "http://other.example", "http://127.0.0.1:9", f"http://{own}.example"]:
            self.assertEqual(self.status(Origin=origin), 403, origin)
        self.assertEqual(self.serve("--allow-host", "dsms.example").request("/", Host="dsms.example").status, 200)

    def test_given_tokens_are_not_printed(self):
        file = self.scratch() / "token"
        file.write_text(f"\ufeff{TOKEN}\r\n")
        for served in [Served("--token-file", file, token=TOKEN), Served(token=TOKEN, DSMS_TOKEN=TOKEN)]:
            status = served.request("/metrics").status
            self.assertEqual((status, served.stop(), served.link), (200, (0, ""), f"http://127.0.0.1:{served.port}/"))
        for text, error in [("short", "16 to 1024"), ("", "16 to 1024"), (f"{TOKEN} {TOKEN}", "more than a token")]:
            file.write_text(text)
            self.assertRaisesRegex(RuntimeError, error, Served, "--token-file", file)

    def test_a_port_in_use(self):
        self.assertRaisesRegex(RuntimeError, "could not listen", Served, port=self.served.port)

    def test_other_addresses_get_a_warning(self):
        # In a network of its own, which nothing can reach.
        under = ["unshare", "--net"] + ([] if os.geteuid() == 0 else ["--map-current-user"])
        self.assertIn("without TLS", Served("--listen", "0.0.0.0", under=under).stop()[1])

    def test_tls(self):
        certificate, key = self.scratch() / "certificate", self.scratch() / "key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key], check=True,
                       capture_output=True)
        served = self.serve("--tls-cert", certificate, "--tls-key", key)
        trust = ssl.create_default_context(cafile=certificate)
        connection = http.client.HTTPSConnection("127.0.0.1", served.port, context=trust)
        connection.request("GET", "/")
        with connection.getresponse() as response:
            self.assertEqual((served.link[:6], response.status), ("https:", 200))
        self.assertRaisesRegex(RuntimeError, "could not load", Served, "--tls-cert", key, "--tls-key", key)

    def test_bad_requests(self):
        self.assertEqual(self.status(body=" " * (5 << 20)), 413)
        self.assertEqual(self.status(Content_Encoding="gzip"), 411)
        for body in ["", "{", "[]", '{"name": 1}', '{"name": "hits\\u0000"}', "[" * 100_000]:
            self.assertEqual(self.status("/api/columns", body), 400, body[:20])
        self.assertEqual(self.status("/api/nothing"), 400)

    def test_text_stays_out_of_sql(self):
        text = "by_host; DROP TABLE services; --"
        self.assertIn("there is no query", self.served.output(text)["message"])
        self.assertIn("there is no query", self.served.output("services")["message"])
        self.assertIn("there is no column", self.served.output("by_host", values=[text])["message"])
        self.assertIn("cannot be combined", self.served.output("by_host", ["bytes"], combine=text)["message"])
        self.assertIn("does not call", self.call("drop_stream", name="hits")["message"])
        self.assertEqual(self.call("alter_query", name="by_host", keep=text)["sqlstate"], "22007")
        self.assertEqual(self.call("alter_query", name="by_host", **{text: "1"})["sqlstate"], "42883")

    def test_only_the_roles_rights(self):
        served = self.serve("-U", "reader")
        status = served.ask("status")
        self.assertEqual((status["streams"], [(q["name"], q["inputs"]) for q in status["queries"]]),
                         ([], [("by_host", [])]))
        self.assertEqual([column["name"] for column in served.output("by_host")["columns"]], ["instant", "Host"])
        plan = served.ask("plan", name="by_host")
        self.assertEqual((plan["operators"], plan["shared"], served.ask("losses", name=None)["rejected"]), ([], [], []))
        self.assertEqual(served.ask("call", function="pause_query", arguments={"name": "by_host"})["sqlstate"], "42501")

    def test_statements_time_out(self):
        served = self.serve("--timeout", "0.2")
        sql("BEGIN", "LOCK services", "PREPARE TRANSACTION 'held'")
        self.addCleanup(sql, "ROLLBACK PREPARED 'held'")
        refusal = served.ask("call", function="explain", arguments={"name_or_cql": "SELECT * FROM hits, services"})
        self.assertEqual(refusal["sqlstate"], "57014")


class Answers(ServerTest):
    def fill_large(self, select):
        sql("DELETE FROM large", f"INSERT INTO large {select}")

    def test_values_are_exact(self):
        self.assertEqual(self.served.output(ODD)["rows"], [[
            "1970-01-01 00:00:01+00", "<img src=x onerror=alert(1)>", "9007199254740993",
            "0.1234567890123456789012345", None, "10.0.0.1", "true", '{"a": 1}', "é" * 500 + "...", "1" + "0" * 400,
            "NaN", "00:01:30"]])

    def test_odd_values_are_plotted(self):
        plot = self.served.output(ODD, ["length", "huge", "nan"], ["nothing", "document", "yes"], "avg")["plot"]
        self.assertEqual(plot["series"], [{"label": 'NULL, {"a": 1}, true', "points": [[1, 90, None, None]]}])

    def test_the_largest_series_of_a_large_table(self):
        # The newest 100,000 rows are 33 whole instants, and a third of the one before.
        self.fill_large("SELECT to_timestamp(t), k, k FROM generate_series(1, 35) t, generate_series(1, 3000) k")
        output = self.served.output("large", ["v"], ["k"])
        self.assertEqual((output["plot"]["is_cut"], output["plot"]["series_count"]), (True, 3000))
        self.assertEqual(output["plot"]["series"],
                         [{"label": str(k), "points": [[t, k] for t in range(3, 36)]} for k in range(3000, 2990, -1)])
        self.assertEqual([row[2] for row in output["rows"]], [str(v) for v in range(3000, 2900, -1)])
        others = self.served.output("large", [], ["k"], span=2)["plot"]["series"][10:]
        self.assertEqual(others, [{"label": None, "points": [[34, 2990], [35, 2990]]}])

    def test_points_stand_for_several_instants(self):
        self.fill_large("SELECT to_timestamp(t), k, t FROM generate_series(0, 999) t, generate_series(1, 2) k "
                        "UNION ALL VALUES ('infinity'::timestamptz, 1, 1), ('-infinity', 1, 1), (NULL, 1, 1)")

        def points(*arguments, **options):
            return self.served.output("large", *arguments, **options)["plot"]["series"][0]["points"]
        self.assertEqual(points(["v"], span=3600), [[t, 2 * (t + 2)] for t in range(0, 1000, 5)])
        self.assertEqual(points(span=3600), [[t, 10] for t in range(0, 1000, 5)])
        self.assertEqual(points(["v"]), [[t, 2 * t] for t in range(700, 1000)])
        self.assertEqual(points(["v"], combine="max", span=3), [[t, t] for t in (997, 998, 999)])

    def test_an_older_run_is_the_latest(self):
        sql("SELECT dsms.create_stream('runs', 'ts timestamptz, v int', time_column => 'ts')",
            "SELECT dsms.register_query('copied', 'TABLE runs')")
        self.addCleanup(sql, "DROP TABLE copied", "SELECT dsms.drop_stream('runs')")
        for second in (1000, 10):
            sql("SELECT dsms.reset('runs')", f"INSERT INTO runs VALUES (to_timestamp({second}), 1)",
                "SELECT dsms.finish('runs')", "SELECT dsms.sync()")
            output = self.served.output("copied", ["v"])
            self.assertEqual((len(output["rows"]), output["plot"]["series"][0]["points"]), (1, [[second, 1]]))

    def test_recent_rows_of_an_archive(self):
        sql("SELECT dsms.create_stream('archived', 'ts timestamptz', time_column => 'ts', archive => '1 day')",
            "INSERT INTO archived VALUES (to_timestamp(0)), (to_timestamp(59)), (to_timestamp(60))",
            "SELECT dsms.sync()")
        self.addCleanup(sql, "SELECT dsms.drop_stream('archived')")
        self.assertEqual(self.served.ask("recent", name="archived")["rows"],
                         [["1970-01-01 00:01:00+00"], ["1970-01-01 00:00:59+00"]])
        # In that style the zone is IST, which is read as Israel's.
        self.assertEqual(self.serve(PGDATESTYLE="SQL", PGTZ="Asia/Kolkata").ask("recent", name="archived")["rows"],
                         [["1970-01-01 05:31:00+05:30"], ["1970-01-01 05:30:59+05:30"]])

    def test_a_database_with_no_encoding_and_a_renamed_instant(self):
        sql("CREATE DATABASE bytes TEMPLATE template0 ENCODING SQL_ASCII LOCALE 'C'", r"\c bytes",
            "CREATE EXTENSION stream_dsms",
            "SELECT dsms.create_stream('s', 'ts timestamptz, v text', time_column => 'ts')",
            "SELECT dsms.register_query('q', 'SELECT v FROM s')", 'ALTER TABLE q RENAME instant TO "At"',
            "INSERT INTO s VALUES ('epoch', 'x' || repeat('é', 300))", "SELECT dsms.finish('s')", "SELECT dsms.sync()")
        served = self.serve("-d", "bytes")
        for span in 0, 60:
            output = served.output("q", series=["v"], span=span)
            self.assertEqual(output["rows"], [["1970-01-01 00:00:00+00", "x" + "é" * 249 + "\ufffd..."]])
            self.assertEqual(output["plot"]["series"], [{"label": "x" + "é" * 59 + "\ufffd", "points": [[0, 1]]}])
        cql = "SELECT 'éé', wrong FROM s"
        error = served.ask("call", function="explain", arguments={"name_or_cql": cql})
        self.assertEqual(error["position"], cql.index("wrong") + 1)
