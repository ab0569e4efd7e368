"""The language switch, and the words that Streamlit itself writes."""

from playwright.sync_api import expect

from driving import PHONE, link, settle, visit
from english import english_in, english_in_browser


def switch_to(page, name):
    page.locator(".st-key-hs-language button").click()
    page.get_by_role("menuitem", name=name).click()
    settle(page)


def test_a_chinese_browser_gets_chinese_until_it_chooses_english(new_page, url):
    page = new_page(locale="zh-CN")
    visit(page, url, "residual", text="小猫过了马路。")
    assert (page.title(), page.locator("html").get_attribute("lang")) == ("残差流 · Headscope", "zh")
    assert english_in_browser(page) == set()
    page.get_by_role("link", name="注意力", exact=True).first.click()
    settle(page)
    assert english_in_browser(page) == set()

    switch_to(page, "English")
    expect(page.get_by_role("link", name="Residual stream").first).to_be_visible()
    assert "All heads" in english_in_browser(page)
    page.reload()
    settle(page)
    assert (page.title(), link(page)["text"]) == ("Attention · Headscope", "小猫过了马路。")


def test_the_switch_rewords_a_menus_choice_and_keeps_it(page, url):
    visit(page, url, "heads", across="entropy")
    switch_to(page, "中文")
    assert link(page)["across"] == "entropy"
    chosen = [box.input_value() for box in page.get_by_role("combobox").all()]
    assert "熵" in chosen
    assert english_in(chosen) == set()


def test_streamlits_own_words_are_chinese_and_come_back(new_page, url):
    page = new_page()
    visit(page, url, "hand", language="zh")
    page.get_by_test_id("stMainMenu").click()
    expect(page.get_by_test_id("stMainMenuPopover")).to_contain_text("深色")
    assert english_in([page.get_by_test_id("stMainMenuPopover").inner_text()], ["contrast light dark mode"]) == set()
    page.keyboard.press("Escape")

    visit(page, url, "learn", language="zh", lesson="own")
    uploader = page.get_by_test_id("stFileUploaderDropzone")
    expect(uploader).to_contain_text("每个文件最大 1MB")
    switch_to(page, "English")
    expect(uploader).to_contain_text("1MB per file")


def test_the_switch_is_within_reach_on_a_phone(new_page, url):
    page = new_page(**PHONE)
    visit(page, url, "residual")
    switch_to(page, "中文")
    expect(page.locator(".hs-page-title")).to_have_text("残差流")
