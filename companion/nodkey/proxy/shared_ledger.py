"""The ledger in Redis, for replicas. Each check and its count are one script, on Redis's own clock."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from redis import AuthenticationError, RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from nodkey.errors import Invalid, Unavailable
from nodkey.proxy.allowance import MAX_AT_ONCE, WINDOW_SECONDS, RateLimited
from nodkey.proxy.ledger import DAY_SECONDS, Hold

ANSWER_SECONDS = 3
LEASE_SECONDS = 15  # An open request renews its place, so those of a killed replica come free.
MAX_CONNECTIONS = 32

_BEGIN = """
local recent, open, spent = unpack(KEYS)
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
"""
# Gives 0 if admitted, -1 if too many are open, or else the milliseconds to wait.
_ADMIT = f"""
local request, per_minute, lease = ARGV[1], tonumber(ARGV[2]), ARGV[3]
redis.call('ZREMRANGEBYSCORE', recent, 0, now)
redis.call('ZREMRANGEBYSCORE', open, 0, now)
if redis.call('ZCARD', recent) >= per_minute then
    return redis.call('ZRANGE', recent, -per_minute, -per_minute, 'WITHSCORES')[2] - now
end
if redis.call('ZCARD', open) >= {MAX_AT_ONCE} then return -1 end
for key, life in pairs({{[recent] = {WINDOW_SECONDS * 1000}, [open] = lease}}) do
    redis.call('ZADD', key, now + life, request)
    redis.call('PEXPIRE', key, life)
end
return 0
"""
_RENEW = """
redis.call('ZADD', open, 'XX', now + ARGV[2], ARGV[1])
redis.call('PEXPIRE', open, ARGV[2])
"""
_LEAVE = "redis.call('ZREM', open, ARGV[1])"
_HOLD = f"""
local day = math.floor(clock[1] / {DAY_SECONDS})
local so_far = tonumber(redis.call('HGET', spent, day) or 0)
if so_far + ARGV[1] > tonumber(ARGV[2]) then return {{0, day, so_far}} end
redis.call('HDEL', spent, day - 1, day - 2)
redis.call('HINCRBY', spent, day, ARGV[1])
redis.call('EXPIREAT', spent, (day + 2) * {DAY_SECONDS})
return {{1, day, so_far}}
"""
# If Redis has lost the hold, taking it back must not leave a credit.
_CORRECT = """
if redis.call('HEXISTS', spent, ARGV[1]) == 1 and redis.call('HINCRBY', spent, ARGV[1], ARGV[2]) < 0 then
    redis.call('HSET', spent, ARGV[1], 0)
end
"""


class SharedLedger:
    def __init__(self, url: str, per_minute: int) -> None:
        try:
            # No retry, since a script whose answer was lost may have run.
            pool = BlockingConnectionPool.from_url(url, max_connections=MAX_CONNECTIONS, retry=Retry(NoBackoff(), 0))
            pool.connection_class(**pool.connection_kwargs)  # Connects to nothing, but refuses an unknown option.
        except (ValueError, TypeError, RedisError):
            raise Invalid("Write redis_url in proxy.toml as redis://:password@host:port, or with rediss.") from None
        self._redis, self._per_minute = Redis.from_pool(pool), per_minute

    @asynccontextmanager
    async def admit(self, host_id: str) -> AsyncIterator[None]:
        request = secrets.token_hex(8)
        wait = await self._run(_ADMIT, host_id, request, self._per_minute, int(LEASE_SECONDS * 1000))
        if wait < 0:
            raise RateLimited(f"{MAX_AT_ONCE} requests at once", 1)
        if wait:
            raise RateLimited(f"{self._per_minute} requests a minute", wait / 1000)
        renewing = asyncio.create_task(self._renew(host_id, request))
        try:
            yield
        finally:
            renewing.cancel()
            with suppress(Unavailable):  # The lease runs out.
                await self._run(_LEAVE, host_id, request)

    async def hold(self, host_id: str, amount: int, cap: int) -> Hold:
        granted, day, spent = await self._run(_HOLD, host_id, amount, cap)
        return Hold(bool(granted), day, spent)

    async def correct(self, host_id: str, day: int, change: int) -> None:
        with suppress(Unavailable):  # The hold stands, and the reply, which is paid for, still goes out.
            await self._run(_CORRECT, host_id, day, change)

    async def close(self) -> None:
        await self._redis.aclose()

    async def _renew(self, host_id: str, request: str) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 3)
            with suppress(Unavailable):
                await self._run(_RENEW, host_id, request, int(LEASE_SECONDS * 1000))

    async def _run(self, script: str, host_id: str, *values: str | int) -> Any:
        keys = [f"nodkey:{host_id}:{kind}" for kind in ("recent", "open", "spent")]
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self._redis.eval(_BEGIN + script, len(keys), *keys, *values)
        except (RedisError, OSError) as error:
            why = "refuses the password" if isinstance(error, AuthenticationError) else "is down, full or not answering"
            message = f"Redis, which holds the limits, {why}. No request is served until that is mended."
            raise Unavailable(message, code="limits_unavailable") from None
