"""Real Chromium, driven as a user would."""
import contextlib
import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for option in ["--headless", "--disable-gpu", "--no-first-run", "--disable-sync",
                   "--disable-background-networking", "--disable-component-update",
                   "--disable-quic", "--window-size=1200,1000",
                   *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(option)
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    try:
        yield driver
    finally:
        driver.quit()


def find(parent, selector):
    return parent.find_elements(By.CSS_SELECTOR, selector)


def wait(driver, condition):
    return WebDriverWait(driver, 60, poll_frequency=0.05).until(lambda _: condition())


def plots(driver, selector=".plots"):
    """The first such box, once it has been scrolled to and drawn."""
    box = find(driver, selector)[0]
    driver.execute_script("arguments[0].scrollIntoView()", box)
    wait(driver, lambda: "ready" in box.get_attribute("class"))
    return box
