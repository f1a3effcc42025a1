"""A `dsms serve` on a free port of loopback, and headless Chromium to look at it."""

import http.client
import json
import os
import shutil
import subprocess
from urllib.parse import quote, urlsplit

from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException, TimeoutException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

PATIENCE_SECONDS = 30
BROWSER_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars"]


class Served:
    def __init__(self, *arguments, port=0, token=None, under=(), **variables):
        self.process = subprocess.Popen([*under, "dsms", "serve", "--http-port", str(port), *arguments], text=True,
                                        env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.link = self.process.stdout.readline().strip()
        if not self.link:
            raise RuntimeError(self.process.communicate()[1])
        self.port = urlsplit(self.link).port
        self.token = token or self.link.partition("#token=")[2]

    def stop(self):
        """Gives its exit status, and what it wrote on standard error."""
        self.process.terminate()
        errors = self.process.communicate(timeout=PATIENCE_SECONDS)[1]
        return self.process.returncode, errors

    def request(self, path, body=None, **headers):
        """A POST if it has a body. It has the token, unless `Authorization` is given; None leaves a header out."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        connection.request("GET" if body is None else "POST", path, body,
                           {name.replace("_", "-"): value for name, value in headers.items() if value is not None})
        with connection.getresponse() as response:
            response.text = response.read().decode()
        connection.close()
        return response

    def ask(self, endpoint, **parameters):
        return json.loads(self.request(f"/api/{endpoint}", json.dumps(parameters)).text)

    def output(self, name, values=(), series=(), combine="sum", span=0):
        return self.ask("output", name=name, values=values, series=series, combine=combine, span=span)


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in BROWSER_FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.resize(1280, 820)

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def until(self, condition):
        passing = [NoSuchElementException, StaleElementReferenceException]
        try:
            return WebDriverWait(self.driver, PATIENCE_SECONDS, 0.05, passing).until(lambda _: condition())
        except TimeoutException:
            raise AssertionError(f"waited in vain; the page says:\n{self.find('body').text}\n{self.faults()}") from None

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def go(self, *route):
        """The view is made afresh, and is there on return."""
        self.run("history.replaceState(null, '', arguments[0]); dispatchEvent(new Event('hashchange'))",
                 "#/" + "/".join(quote(part, safe="") for part in route))

    def find(self, selector):
        return self.until(lambda: self.driver.find_element(By.CSS_SELECTOR, selector))

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def see(self, selector, text):
        self.until(lambda: any(text in each for each in self.texts(selector)))

    def click(self, selector, text=""):
        self.see(selector, text)
        self.run("const [selector, text] = arguments;"
                 "return [...document.querySelectorAll(selector)].find((e) => e.textContent.includes(text))",
                 selector, text).click()

    def enter(self, name, text):
        control = self.find(f"[name={name}]")
        if control.tag_name == "select":
            Select(control).select_by_visible_text(text)
        else:
            control.clear()
            control.send_keys(text)

    def write_cql(self, text):
        self.run("arguments[0].CodeMirror.setValue(arguments[1])", self.find(".CodeMirror"), text)

    def chart(self, number=0):
        """The values of each series that a chart has drawn."""
        return self.run("""const canvas = document.querySelectorAll('canvas')[arguments[0]];
                           const datasets = (canvas && Chart.getChart(canvas)?.data.datasets) ?? [];
                           const value = (point) => (point instanceof Object ? point.y : point);
                           return Object.fromEntries(datasets.map(({label, data}) => [label, data.map(value)]))""",
                        number)

    def faults(self):
        """Exceptions and breaches of the content policy since the last call. A refused request is neither."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]
