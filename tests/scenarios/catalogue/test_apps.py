from tests.support.catalogue import over_http


@over_http("app-only-tool")
def test_one_tool_is_only_for_the_app_whose_page_can_be_read(peer):
    tools = peer.legacy().tools()
    shown, hidden = (tools[name]["_meta"]["ui"] for name in ("show_chart", "refresh_chart"))
    assert (shown["visibility"], hidden["visibility"]) == (["model", "app"], ["app"])
    (page,) = peer.rpc("resources/read", {"uri": shown["resourceUri"]}).result["contents"]
    assert page["mimeType"] == "text/html;profile=mcp-app"


@over_http("app-only-tool")
def test_both_the_tools_and_the_page_are_declared(peer):
    assert set(peer.rpc("server/discover").result["capabilities"]) == {"tools", "resources"}
