// Every address that shares a wallet, wallet by wallet.
MATCH (wallet:Wallet)
MATCH (wallet)<-[:IN_WALLET]-(member)
RETURN [member.address, wallet.id, wallet.size]
