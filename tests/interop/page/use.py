"""Uses the pages that page.sh made, by mouse and by keyboard."""
import sys

from browser import Browser

ENTER, RIGHT, DOWN = "\ue007", "\ue014", "\ue015"


def view(page):
    words = page.text("#view").split()
    return float(words[1][:-1]), float(words[3][:-1])


def picture(page):
    return page.evaluate("document.querySelector('canvas').toDataURL()")


def check_sound(page):
    assert page.complaints() == []
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def check_names_stay_text(page):
    assert "<img src=x onerror=alert(1)>`id`\\u001b[31m" in page.text("#goroutines")
    assert page.count("img:not([src^='data:'])") == 0


def check_timeline(page):
    begin, end = view(page)
    page.click("#zoom-in")
    half = view(page)
    assert abs((half[1] - half[0]) / (end - begin) - 0.5) < 0.01
    page.type("#chart", RIGHT)
    assert view(page)[0] > half[0]
    page.type("#chart", "0")
    assert view(page) == (begin, end)

    page.type("button.show", ENTER)
    begin, end = view(page)
    assert 0.05 < end - begin < 0.1 and round(begin + 0.01, 3) in (0.7, 5.7, 10.7)
    assert page.evaluate("document.activeElement.id") == "chart"
    plain = picture(page)
    page.type("#timeline-search", "no such name")
    assert picture(page) != plain


def check_flames(page):
    page.type("#flame-kind", "Mark")
    page.type("#flame-search", "DECODE")
    assert page.text("#flame .match") == "main.decode"
    assert page.text("#flame-matches") == "100.0% matches"
    page.type("#flame [tabindex='0']", DOWN + ENTER)
    assert page.text("#flame [tabindex='0']") == "main.helper"


def check_table(page):
    page.click("#goroutines th:nth-child(2) button")
    assert page.text("#goroutines td:nth-child(2)") == "150"
    page.type("#group-search", "helper")
    assert page.count("#goroutines tbody tr:not([hidden])") == 1


def main(folder):
    with Browser() as page:
        page.open(f"{folder}/busy.html")
        assert page.text("#findings h3") == "GC mark assists"
        assert page.count("#plots img") == 9
        for check in check_names_stay_text, check_timeline, check_flames, check_table, check_sound:
            check(page)
        light = page.evaluate("getComputedStyle(document.body).backgroundColor")

        page.open(f"{folder}/busy.html", width=360, scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
        check_sound(page)

        page.open(f"{folder}/short.html")
        assert "Not enough to tell" in page.text("#findings")
        check_sound(page)

        page.open(f"{folder}/log.html")
        assert page.count("#timeline") == 0 and page.count("#plots img") == 5
        check_sound(page)


main(sys.argv[1])
