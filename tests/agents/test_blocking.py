from graphcrew.agents.blocking import wait_for


def test_async_work_may_itself_block_on_more():
    async def inner():
        return "done"

    async def outer():
        return wait_for(inner())

    assert wait_for(outer()) == "done"
