"""A client's requests, and what their failures raise."""

from hrl_rollout.core.errors import UserError, missing_extra
from hrl_rollout.serving.episodes import Reply
from hrl_rollout.serving.protocol import BUSY, Refusal, check_token

try:
    import httpx
except ModuleNotFoundError:
    raise missing_extra("PolicyClient", "serve") from None


class Connection:
    def __init__(self, address: str, token: str | None, timeout: float) -> None:
        check_token(token)
        self._address = address if "://" in address else f"http://{address}"
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            # A proxy from the environment would see the token, and has its own loopback.
            self._http = httpx.Client(base_url=self._address, headers=headers, timeout=timeout, trust_env=False)
        except httpx.InvalidURL as error:
            raise UserError(f"Cannot read the address '{address}': {error}. Write http://HOST:PORT.") from None

    def call(self, name: str, body: bytes) -> Reply:
        return self._send("POST", name, body)

    def get(self, route: str) -> Reply:
        return self._send("GET", route, None)

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, route: str, body: bytes | None) -> Reply:
        """Only a busy server is asked again. After a lost reply, a repeat could count a step twice."""
        while True:
            try:
                response = self._http.request(method, f"/{route}", content=body)
            except httpx.TransportError as error:
                raise ConnectionError(f"The policy server at {self._address} does not answer: {error!r}") from None
            try:
                reply: Reply = response.json()
                message = None if response.is_success else reply["error"]
            except (ValueError, KeyError, TypeError):
                raise ConnectionError(
                    f"{self._address} gave {response.status_code}, and is no policy server."
                ) from None
            if message is None:
                return reply
            if response.status_code != BUSY:  # the server has waited before saying so
                raise Refusal(response.status_code, message)
