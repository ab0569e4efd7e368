"""Clicks in the atlas."""

import driving


def test_a_point_opens_a_profile_and_an_example_opens_its_link(page, url):
    driving.visit(page, url, "heads", corpus="The cat sat on the mat.\nShe saw the <b>dog</b> and the dog ran.")
    point = page.locator(".hs-plot .point").first.bounding_box()  # of head 0.0, or of one that lies on it
    page.mouse.click(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2)
    driving.settle(page)
    head = "{layer}.{head}".format(**driving.link(page))
    assert head != "4.5"
    page.locator("[data-pick='0']").first.click()
    driving.settle(page)
    assert "/heads" not in page.url
    assert {"token", "key"} <= set(driving.link(page))
    assert page.locator(".hs-lead").filter(has_text=f"ead {head}").count() == 1
    page.go_back()
    driving.settle(page)
    assert "/heads" in page.url
