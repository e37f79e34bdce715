"""Gets the center's calls by fetching them."""

import asyncio

from tierce.v1.workers_pb2 import PulledAnswer, PullRequest, PullResponse

from .center import RETRY_SECONDS, Center
from .state import Refusal, State


async def pull(center: Center, state: State, app: str) -> None:
    answer = None
    while True:
        request = PullRequest(app=app, worker_id=state.id, secret=state.secret, answer=answer)
        response: PullResponse | None = await center.call(center.workers.Pull, request)
        if response is None:
            await asyncio.sleep(RETRY_SECONDS)  # The answer stays, since it may not have arrived.
            continue
        answer = carry_out(state, response)
        if response.unwanted:
            await asyncio.sleep(0.1)


def carry_out(state: State, response: PullResponse) -> PulledAnswer | None:
    call = response.WhichOneof("call")
    if call is None:
        return None
    envelope = (response.dispatch if call == "dispatch" else response.sync).envelope
    answer = PulledAnswer(epoch=envelope.epoch, sequence=envelope.sequence)
    try:
        if call == "dispatch":
            answer.dispatch.CopyFrom(state.dispatch(response.dispatch))
        else:
            answer.sync.CopyFrom(state.sync(response.sync))
    except Refusal as refusal:
        answer.error = str(refusal)
    return answer
